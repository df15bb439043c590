/* Runs a planned graph from start to finish. */
#pragma once

#include "config/arguments.h"
#include "graph.h"

/* Returns the exit status. */
int engine_run(struct graph *graph, const struct arguments *arguments);
