/* Hands a provider's batch to its consumers, each with the rows that it asked for. */
#pragma once

#include "graph/graph.h"

/* Delivers rows `from` to `to`. The stream is locked. */
void dispatch(struct instance *provider, const struct pav_batch *batch, uint32_t from, uint32_t to);
