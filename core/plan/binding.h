/* Types an input's subject, conditions and keys against one event. */
#pragma once

#include "graph/graph.h"

/* Returns NULL, or why the event does not fit. */
const char *binding_resolve(struct binding *binding, const struct reading *reading);
/* Finds the fields for the wants that have been added since. Returns as above. */
const char *binding_resolve_wants(struct binding *binding);
/* The value of a field of the view; NULL for -1. */
const struct pav_expression *binding_column(const struct binding *binding, int32_t field);
