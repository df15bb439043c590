/* Makes instances: from a pipeline's entries, and for the plugins that it uses undeclared. */
#pragma once

#include "graph/graph.h"

/* Instantiates an entry; `*made` stays NULL if it is not enabled. */
bool entry_instantiate(struct graph *graph, struct entry *entry, struct instance **made,
                       GError **error);
/* An instance that no entry declares. It has `options`, which may be NULL, and those of --set. */
struct instance *entry_imply(struct graph *graph, const struct plugin *plugin, const char *name,
                             const struct node *options, GError **error);
/* Calls the plugin's `create`, and does what the core has to do around that. */
bool entry_create(struct instance *instance, GError **error);
/* A name that no instance has: this one, unless it has to be `numbered`, or else NAME-N. */
const char *entry_free_name(const struct graph *graph, const char *name, bool numbered);
/* Copies the keys of `defaults` that `keys` lacks, as if they stood at `place`. */
void entry_set_defaults(struct pool *pool, struct node *keys, const struct node *defaults,
                        const char *place);
