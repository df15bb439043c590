/* The sources' threads. All of this is for the main thread. */
#pragma once

#include "graph/graph.h"

static inline bool has_live_target(const struct graph *graph)
{
    return graph->run.target != PAV_TARGET_NONE && (graph->run.flags & PAV_RUN_LIVE);
}

void sources_run(struct graph *graph);
/* Ends the run, waits for them, and calls their `finish`. */
void sources_finish(struct graph *graph);
/* Likewise, but the run goes on, so that others can take their place. */
void sources_pause(struct graph *graph);
