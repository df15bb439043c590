/* Finds the rows of a batch that pass a binding's tests. This is the hot path. */
#pragma once

#include "graph.h"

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
/* The rows of the binding's event that pass the first `n_tests` of its tests. */
void select_rows(const struct binding *binding, const struct pav_batch *batch, guint n_tests,
                 struct selection *selection);
/* Whether one row passes the tests that follow those of `where`. */
bool select_is_required(const struct binding *binding, const struct pav_batch *batch, uint32_t row);
