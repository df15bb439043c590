/* The series of a window: one for each key, in the order in which they appeared. */
#pragma once

#include "aggregate.h"

#include <glib.h>

struct series {
    struct aggregate aggregate;
    struct pav_value *keys;
    const struct pav_row *example; /* Lends its stack to the window. */
    double previous;               /* The total of the last window that was observed whole. */
    uint32_t hash;
    uint32_t empty_windows : 31; /* In a row. */
    uint32_t is_doubtful : 1;    /* Some of its events may have gone to the rest. */
};

struct table {
    uint32_t n_keys;
    GPtrArray *series;
    struct series **slots; /* Open addressing, and at most half full. */
    size_t n_slots;
    size_t
        weight; /* About how many bytes the series hold. Whoever grows an aggregate adds to it. */
};

void table_init(struct table *table);
/* It has to be empty. */
void table_clear(struct table *table);
/* NULL if there is none. */
struct series *table_find(const struct table *table, const struct pav_value *keys, uint32_t hash);
struct series *table_add(struct table *table, const struct pav_value *keys, uint32_t hash);
/* Visits the series in order, and removes those for which `keeps` returns false. It has to release
 * their examples. */
void table_filter(struct table *table, bool (*keeps)(struct series *series, void *context),
                  void *context);
