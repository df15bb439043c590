/* Makes instances: from a pipeline's entries, and for the plugins that it uses undeclared. */
#pragma once

#include "graph.h"

/* Instantiates an entry; `*made` stays NULL if it is not enabled. */
bool entry_instantiate(struct graph *graph, struct entry *entry, struct instance **made,
                       GError **error);
/* An instance that no entry declares. It has `options`, which may be NULL, and those of --set. */
struct instance *entry_imply(struct graph *graph, const struct plugin *plugin, const char *name,
                             const struct node *options, GError **error);
/* Calls the plugin's `create`, and does what the core has to do around that. */
bool entry_create(struct instance *instance, GError **error);
/* Gives a detector the actions that take all findings, and learns what its actions need. */
void entry_connect_actions(struct instance *detector);
