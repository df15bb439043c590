/* The least and the greatest value in each half hour of the last three weeks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum cycle { CYCLE_DAY, CYCLE_WEEK, N_CYCLES };

#define SLOTS_PER_DAY 48
#define WEEKS_KEPT 3
#define CALENDAR_SLOTS (WEEKS_KEPT * 7 * SLOTS_PER_DAY + 1)

/* Empty if `low` is above `high`. */
struct range {
    float low, high;
};

/* Starts out zeroed. */
struct calendar {
    bool has_begun;
    int64_t first, current; /* Half hours since the epoch. */
    struct range
        usual[N_CYCLES]; /* At the current time of day, and of the week, in earlier ones. */
    struct range slots[CALENDAR_SLOTS];
};

/* A time that goes backwards counts as the latest. */
void calendar_add(struct calendar *calendar, int64_t time, float value);
