/* The core's copies of the events that plugins declare. */
#pragma once

#include "graph/graph.h"

/* NULL, with the reason given to the provider's `fail`, if it is beyond the limits. */
struct event *event_new(struct instance *provider, const struct pav_declaration *given);
/* The event with a further field for each of the expressions, under an id of its own. */
const struct pav_event *event_view(struct event *event, const GPtrArray *computed);
bool event_answers_to(const struct event *event, const char *pattern);
