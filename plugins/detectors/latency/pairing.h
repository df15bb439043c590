/* The detector's state, which latency.c sets up and pairing.c works on. */
#pragma once

#include "ends.h"

/* A result has the fields of the event that began it, and then these. */
enum { RESULT_RET, RESULT_DURATION, N_RESULT_FIELDS };

/* What is known of an event that was bound to one of the two inputs. */
struct kind {
    uint64_t call;                  /* The same number for both ends of a call. */
    bool has_key_subject;           /* It was named as EVENT.FIELD. */
    const struct pav_event *result; /* For a beginning: what its pairs are emitted as. */
    /* Nobody wants a shorter pair, or its stack. Most are too short, and never become rows. */
    int64_t shortest, shortest_with_stack;
};

struct latency {
    struct ends ends;
    struct calls calls;
    GArray *kinds; /* For each side of each event id. */
    GHashTable *call_numbers;
    uint32_t n_key_columns; /* They follow column 0; the one after them is `ret`. */
    uint32_t max_open;
    const struct pav_value *above;
    struct pav_writer *writer;
    GArray *values;
    uint64_t *pairs, *unpaired, *lost, *forgotten;
};

static inline struct kind *kind_of(const struct latency *latency, const struct pav_event *event,
                                   uint32_t side)
{
    return &g_array_index(latency->kinds, struct kind, event->id * N_SIDES + side);
}

/* The plugin's `consume` and `lost`. */
int32_t pairing_consume(struct pav_instance *self, const struct pav_batch *batch);
void pairing_lost(struct pav_instance *self, const struct pav_loss *loss);
