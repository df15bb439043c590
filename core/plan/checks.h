/* The mistakes that show only once a pipeline is wired. */
#pragma once

#include "graph/graph.h"

/* Refuses an input that has nothing and expects nothing. Before the run, or after it. */
bool check_input(const struct input *input, GError **error);
/* Every input, and whether its consumer took what was bound to it. */
bool check_bindings(const struct graph *graph, GError **error);
/* Those, every source against the target, and every --set. --check needs no target. */
bool check_wiring(struct graph *graph, bool check_only, GError **error);
void warn_of_idle_actions(const struct graph *graph);
