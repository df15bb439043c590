/* The latest events, already as perf records, and bounded in age and in bytes. */
#pragma once

#include "formats.h"

struct journal {
    GPtrArray *formats;  /* By id, from ID_FIRST_TRACEPOINT. Those of the timeline come first. */
    GQueue readings;     /* The rows that the page may plot. */
    int64_t squeezed_at; /* The latest time that was given up for room, rather than for its age. */
    int64_t latest_call; /* For journal_add_finding. */

    /* The rest is private. */
    struct pav_instance *self;
    int64_t max_age;
    uint64_t n_rows;
    int64_t horizon, next_horizon; /* Ages are counted from a batch's length of rows ago. */
    size_t max_weight;
    size_t weight, readings_weight;
    GQueue chunks;
    GHashTable *by_event, *by_signature;
    GHashTable *named; /* The threads whose names are in the latest chunk. */
    GByteArray *raw;
    uint64_t *forgotten;
};

void journal_init(struct journal *journal, struct pav_instance *self, int64_t max_age,
                  size_t max_weight);
/* Takes one that is zeroed. */
void journal_clear(struct journal *journal);

void journal_add(struct journal *journal, const struct pav_row *row);
/* One that is not the core's, and whose event lasts only for the call. */
void journal_add_made(struct journal *journal, const struct pav_row *row);
/* Whether a source has emitted an event whose name starts and ends so. */
bool journal_has_seen(const struct journal *journal, const char *prefix, const char *suffix);
/* One that is only for the page. */
void journal_add_reading(struct journal *journal, const struct pav_row *row);

typedef void (*record_visitor)(void *context, const uint8_t *record, size_t size);
/* Visits the samples in a range of time, with the records that name their threads. */
void journal_each(const struct journal *journal, int64_t from, int64_t to, record_visitor visit,
                  void *context);
