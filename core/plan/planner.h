/* Turns the command line and the pipeline into a wired graph, or says what is wrong with them. */
#pragma once

#include "config/arguments.h"
#include "graph/graph.h"

bool plan_run(struct graph *graph, const GPtrArray *recordings, bool check_only, GError **error);
/* Goes only as far as having the events that match `glob` declared. */
bool plan_listing(struct graph *graph, const GPtrArray *recordings, const char *glob,
                  GError **error);
