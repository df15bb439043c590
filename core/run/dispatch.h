/* Hands a provider's batch to its consumers, each in the shape that it asked for. */
#pragma once

#include "graph.h"

/* Where a row of a consumer's batch came from. */
struct pick {
    const struct binding *binding;
    uint32_t row;
    uint32_t group;
};

/* Delivers rows `from` to `to`. The stream is locked. */
void dispatch(struct instance *provider, const struct pav_batch *batch, uint32_t from, uint32_t to);
/* The origin of a row of the batch that a detector is consuming. Brings the history up to it. */
const struct pick *dispatch_trace(struct instance *detector, const struct pav_batch *batch,
                                  uint32_t row);

const struct pav_row *host_retain(struct pav_instance *self, const struct pav_batch *batch,
                                  uint32_t row);
