/* All that is known of one series, and the verdict on each of its values. */
#pragma once

#include "calendar.h"
#include "track.h"

/* Larger values would overflow the calendar. */
#define SERIES_LARGEST_VALUE 1e37

enum view {
    VIEW_ALL,       /* Against all that is remembered, */
    VIEW_NEW_LEVEL, /* what has come since the level last changed, */
    VIEW_DAY,       /* this time on earlier days, */
    VIEW_WEEK,      /* and this time in earlier weeks. */
    N_VIEWS
};

struct verdict {
    bool begins_incident;
    enum view view;
    uint32_t span; /* The values in the `average`. */
    double average;
    double low, high; /* What was expected of it. */
    bool is_above;
};

struct series;

struct series *series_new(void);
/* Takes NULL. */
void series_free(struct series *series);
uint64_t series_length(const struct series *series);
/* Returns whether the value is unusual, and then fills in the verdict. */
bool series_add(struct series *series, int64_t time, double value, double sensitivity,
                struct verdict *verdict);
