/* The times in which records may be missing, and the moments at which the core is told of them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* By the records' clock. */
struct gap {
    int64_t from, to;
};

struct gaps {
    int64_t next_report; /* Nothing is due until time has passed this. */

    /* The rest is private. */
    GQueue waiting; /* Those still to begin, sorted by `from`. */
    bool is_open;   /* One has begun, */
    int64_t end;    /* and all that have will be over after this. */
};

struct gap_report {
    int64_t time;
    bool opens; /* Nothing was missing up to `time`. */
};

void gaps_init(struct gaps *gaps);
void gaps_clear(struct gaps *gaps);
void gaps_add(struct gaps *gaps, struct gap gap);
/* Takes the next report that is due before a record of this time; false if there is none. A gap is
 * reported at its start, at its end, and at short intervals in between. */
bool gaps_take_report(struct gaps *gaps, int64_t time, struct gap_report *report);
