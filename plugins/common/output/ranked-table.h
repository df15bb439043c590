/* A ranking as columns of text, for top and the report to draw. The text is safe on a terminal. */
#pragma once

#include "common/output/ranking.h"

struct ranked_column {
    char *name;
    bool numeric;
    bool optional;    /* It may go if there is no room. */
    GPtrArray *cells; /* One for each row. */
};

struct ranked_table {
    GPtrArray *findings; /* One for each row, borrowed from the ranking. */
    GPtrArray *columns;  /* The numbers, and then the text. */
    char *summary;       /* Such as "57 keys, 1.5 s in all; window cut short"; may be empty. */
    double greatest;     /* Of the rows' values. */

    /* If there are any, the first columns are the value and its share. */
    guint n_totals;
    /* The findings that have no row: such as "… 37 more", or NULL, and their cells in those
     * columns.
     */
    char *rest;
    char *rest_totals[2];
};

/* Of the first `rows` findings, and the ranking's `other`. */
struct ranked_table *ranked_table_new(const struct ranking *ranking, uint32_t rows, int64_t origin);
void ranked_table_free(struct ranked_table *table);

/* Takes over `cells`. A negative place is the end. */
struct ranked_column *ranked_table_insert(struct ranked_table *table, int place, const char *name,
                                          GPtrArray *cells);
/* How long a row's bar is: 1 for the greatest value, and 0 for one that is not positive. */
double ranked_table_length(const struct ranked_table *table, guint row);
