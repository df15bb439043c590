/* Reads dates and times as programs, spreadsheets and people write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What 01/02/2024 means. With dots, the day always comes first. */
enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST };

enum date_status {
    DATE_READ,        /* The time is in nanoseconds since 1970. */
    DATE_TIME_OF_DAY, /* There was no date; the time is in nanoseconds since midnight. */
    DATE_AMBIGUOUS,   /* The order has to be known. */
    DATE_INVALID
};

/* Zero it, and use one for each column. */
struct date_reader {
    enum date_order order; /* If unknown, it is learnt from the first date that shows it. */
    bool knows_offset;
    int64_t local_offset; /* Seconds east of UTC. */
    bool has_read_date;
    int64_t offset; /* Likewise, of the latest date. */
};

/* Takes `2024-03-01T12:00:00.25Z`, `2024/03/01 12:00`, `1.3.2024`, `3/14/24 1:05 PM`,
 * `Fri, 1 Mar 2024 12:00:00 +0100`, `March 1st, 2024`, `12:00:01` and their like, in the years 1678
 * to 2261. The text need not end with a NUL.
 *
 * Dates without a zone all take the local offset of the first one, so that the time between them
 * is the same on every machine. */
enum date_status date_parse(struct date_reader *reader, const char *text, size_t length,
                            int64_t *time);
