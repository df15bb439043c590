/* Moves the plan of a second graph into the one that runs.
 *
 * The second is planned in full, as if it were alone. Each of its detectors and actions that is the
 * same as a running one is that one's twin: the running one takes over its wiring, and so goes on
 * with all of its state. Plans are never freed, since rows and plugins may still point into them.
 */
#pragma once

#include "graph/graph.h"

struct succession {
    struct graph *graph, *next;
    GHashTable *kept;    /* A twin, to the running instance that takes its place. */
    GHashTable *staying; /* Those running instances. */
    GHashTable *renewed; /* One that is unchanged but better replaced, to its twin. */
};

/* Finds the twins, and changes nothing. */
void succession_plan(struct succession *succession, struct graph *graph, struct graph *next);
void succession_clear(struct succession *succession);
/* The stream is locked, and no source runs. The twins are then of no more use, nor is `next`. */
void succession_apply(const struct succession *succession);
