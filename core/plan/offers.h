/* Describes to the sources what becomes of their events. */
#pragma once

#include "graph/graph.h"

/* Calls each source's `offer` for every query that its events reach. */
bool offer_queries(struct graph *graph, GError **error);

void host_allow(struct pav_instance *self, uint32_t number, const struct pav_event *event,
                const struct pav_shortcut *shortcut);
void host_take(struct pav_instance *self, const struct pav_query *query, uint32_t is_taken);
