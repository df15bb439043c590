/* Finds a provider for each input by asking the plugins. */
#pragma once

#include "graph.h"

/* Makes the instances that the rule functions stand for, nested ones included. */
bool search_functions(struct graph *graph, GError **error);
/* Asks the declared sources for each name, then the undeclared sources, then the detectors. */
bool search_providers(struct graph *graph, GError **error);
/* Has every source that might know declare the events that match a glob; refuses if none does. */
bool search_for_listing(struct graph *graph, const char *glob, GError **error);
/* Refuses an input that has nothing and expects nothing. Before the run, or after it. */
bool search_check_input(const struct input *input, GError **error);
