/* The final counters, for people and as --stats. */
#pragma once

#include "graph.h"

#include <stdio.h>

void summary_print(const struct graph *graph, int64_t elapsed, int command_status);
/* Sets errno if it fails. */
bool summary_write_stats(const struct graph *graph, FILE *file);
