/* Finds a table's time column, and reads the time of each row from it. */
#pragma once

#include "common/parse/date.h"
#include "values.h"

/* A time that is this many usual steps ahead may be mistyped. */
#define CLOCK_LEAP_IN_STEPS 20

enum clock_kind { CLOCK_ROWS, CLOCK_ARRIVAL, CLOCK_NUMBERS, CLOCK_DATES };

struct clock {
    enum clock_kind kind;
    const struct column *column;
    const struct column *date_column; /* If the other holds only the time of day. */
    char decimal_mark;                /* Of numbers; 0 if not known. */
    int64_t unit;                     /* In nanoseconds. */
    int64_t epoch;                    /* What number 0 stands for. */
    struct date_reader dates;
    int64_t last_time_of_day;
    int64_t second_time;        /* That of the second row, if the first has a wrong year; or 0. */
    bool is_unix;               /* Its times count from 1970. */
    bool may_be_days;           /* Though its numbers are read as seconds. */
    const struct column *unfit; /* One that is called like a time column, but is none. */
};

enum clock_status { CLOCK_READ, CLOCK_BLANK, CLOCK_UNREADABLE, CLOCK_AMBIGUOUS };

/* Whether rows are stamped as they are read, as they have to be in a live run. */
bool clock_is_arrival(struct pav_instance *self);
/* Goes by the source's options and the columns' samples. `file` is for messages. */
int32_t clock_choose(struct clock *clock, struct pav_instance *self, const struct columns *columns,
                     const struct notation *notation, enum date_order order, const char *file);
/* For a clock with a column. `entry` is set to that column's, if the row has one. */
enum clock_status clock_read(struct clock *clock, const struct record *record, int64_t *time,
                             const struct entry **entry);
