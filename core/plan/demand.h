/* What a provider has to deliver of an event: which rows, which columns and which stacks. */
#pragma once

#include "graph/graph.h"

/* Adds what a binding needs by now to the demand for its event, unless that is final. */
void demand_add(struct binding *binding);
