/* The counters, for people and as --stats. */
#pragma once

#include "graph/graph.h"

/* As of the last look. */
struct progress {
    int64_t seconds;
    uint64_t found;
};

/* Once a second, unless the command or the findings may be using the terminal. */
void summary_show_progress(const struct graph *graph, struct progress *progress, int64_t elapsed);
void summary_print(const struct graph *graph, int64_t elapsed, int command_status);
/* Sets errno if it fails. */
bool summary_write_stats(const struct graph *graph, int fd);
