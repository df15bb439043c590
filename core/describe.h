/* What --list-plugins, --help-plugin, --list-events and --check print. */
#pragma once

#include "graph/graph.h"

void describe_plugins(struct loader *loader);
bool describe_plugin(struct loader *loader, const char *name, GError **error);
/* Its type, bounds and default, as in "integer, at least 1; default 5". */
const char *describe_option_facts(struct pool *pool, const struct pav_option *option);
void describe_events(const struct graph *graph, const char *glob);
void describe_plan(const struct graph *graph);
