/* Finds the rows of a batch that pass a binding's tests. This is the hot path. */
#pragma once

#include "graph/graph.h"

struct selection {
    uint32_t count;
    uint16_t rows[PAV_BATCH_ROWS];
};

/* Sorts rows `from` to `to` by event, which select_rows needs, and counts them as seen. Adds the
 * events that occur to `events`. Returns false if a row's id is not one of the provider's. */
bool select_begin(struct instance *provider, const struct pav_batch *batch, uint32_t from,
                  uint32_t to, GPtrArray *events);
void select_end(GPtrArray *events);

bool select_occurs(const struct event *event);
/* The rows of the binding's event that pass its `where`, and perhaps its limit. */
void select_rows(const struct binding *binding, const struct pav_batch *batch, bool with_limit,
                 struct pool *scratch, struct selection *selection);

/* How many events so many rows of a batch add to those seen. */
static inline uint64_t count_as_seen(const struct pav_batch *batch, uint64_t n_rows)
{
    if (batch->query || (batch->flags & PAV_BATCH_ALREADY_OPEN))
        return 0;
    return batch->repeats ? n_rows * batch->repeats->count : n_rows;
}
