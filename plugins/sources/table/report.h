/* The text that vmstat, iostat, mpstat, pidstat and sar print: columns set off by blanks, under
 * headers that repeat and change. */
#pragma once

#include "common/parse/date.h"
#include "heading.h"

#include <stdbool.h>

/* Whether one of those programs begins with this line. */
bool report_begins_with(const char *text);

enum report_line { REPORT_NOTHING, REPORT_HEADER, REPORT_ROW };

/* Starts out zeroed, but for the order. */
struct report {
    enum date_order order;
    bool guessed_order;  /* A date needed one, and the month was taken to be first. */
    bool has_timestamps; /* In its last column. */
    GDate first_date;
    int64_t time_of_day; /* Of the last row. */
    GPtrArray *cells;    /* Of the last line. They point into it. */
    char time[80];       /* Of the last row, with its date if that is known; or empty. */
};

/* Splits the line in place. It may renew the heading for a date or a time. */
enum report_line report_take(struct report *report, struct heading **heading, char *line);
void report_clear(struct report *report);
