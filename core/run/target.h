/* What is being watched: a command, running processes, or the machine. */
#pragma once

#include "graph.h"
#include "run/command.h"

struct target {
    struct command command;
    bool follows; /* Waits for processes of the name, rather than end with them. */
    int64_t next_scan;
    GMutex lock; /* For the next two. */
    GArray *processes;
    guint n_found; /* Ever; it numbers them. */
};

/* Reads the pipeline's target into graph->run, and finds the processes. */
bool target_plan(struct graph *graph, GError **error);
/* Forks the command, if there is one. */
bool target_start(struct graph *graph, GError **error);
/* Looks at the target again, and says whether it is over. */
bool target_has_ended(struct graph *graph);

int32_t host_next_process(struct pav_instance *self);
void host_set_environment(struct pav_instance *self, const char *name, const char *value);
