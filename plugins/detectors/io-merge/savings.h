/* What merging would save: run by run as findings, and file by file in the closing tables. */
#pragma once

#include "verdict.h"

#include <glib.h>
#include <pavcore/helpers.h>

/* Consecutive calls of one access, each of which can be merged with the next. */
struct run {
    const struct pav_row *row; /* Of one of its calls; NULL while there is no run. */
    uint64_t next_try;         /* At which call to look for a row with a stack. */
    int64_t time;              /* Of its first call, on the axis. */
    int64_t offset;
    uint32_t effects;
    enum reason reason; /* The weightiest among its pairs. */
    uint64_t calls;
    uint64_t bytes;
    uint64_t duration; /* Spent in its calls. */
    uint64_t shortest;
};

/* The totals of one file name in one layer. */
struct file_total {
    char *key;
    char *file;
    char *host;
    const char *layer;
    uint64_t pairs[N_CATEGORIES];
    uint64_t bytes; /* Of the second call of each pair. */
    uint64_t time_saved;
    enum reason obstacle; /* The weightiest reason against merging. */
    struct run longest;   /* Of those with a stack. */
};

struct savings {
    struct pav_instance *self;
    GHashTable *totals;
    uint64_t min_calls;
    uint64_t n_kept_stacks;
};

void savings_init(struct savings *savings, struct pav_instance *self);
void savings_clear(struct savings *savings);
/* Lives as long as `savings`. `host` may be NULL. */
struct file_total *savings_total(struct savings *savings, const char *host, const char *file,
                                 const char *layer);
/* Reports the run, adds it to the total, and leaves it empty. */
void savings_add_run(struct savings *savings, struct file_total *total, struct run *run);
/* Names stacks, and so may block. */
void savings_publish(struct savings *savings);
