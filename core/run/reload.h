/* Reads the pipeline's files again, and puts what has changed into a live run. All of this is for
 * the main thread. */
#pragma once

#include "config/arguments.h"
#include "graph/graph.h"

struct reloader {
    struct graph *graph;
    const struct arguments *arguments;
    struct pool *pool;  /* The main thread's; it outlasts the graph. */
    const char *digest; /* Of the pipeline that runs. */
    /* The instances that have been removed, but are not yet done. */
    GPtrArray *old_actions, *old_sources;
};

/* Before the graph is planned. */
void reloader_init(struct reloader *reloader, struct pool *pool, struct graph *graph,
                   const struct arguments *arguments);
/* Says what came of it, unless nothing had changed. */
void reload(struct reloader *reloader);
/* Destroys the removed instances that are done; call it now and then. */
void reloader_tidy(struct reloader *reloader);
/* Waits for the removed actions. */
void reloader_finish(struct reloader *reloader);
/* After the graph has been destroyed. */
void reloader_clear(struct reloader *reloader);
