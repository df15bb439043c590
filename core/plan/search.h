/* Finds a provider for each input by asking the plugins. */
#pragma once

#include "graph/graph.h"

/* Asks the declared sources for each name, then the undeclared sources, then the detectors. */
bool search_providers(struct graph *graph, GError **error);
/* Has every source that might know declare the events that match a glob; refuses if none does. */
bool search_for_listing(struct graph *graph, const char *glob, GError **error);
