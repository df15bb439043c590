/* Rule functions: each call, such as `latency(x)`, is an instance of the detector that provides it.
 */
#pragma once

#include "graph/graph.h"

/* Makes the instances for the calls that have none yet, nested ones included. */
bool functions_instantiate(struct graph *graph, GError **error);
