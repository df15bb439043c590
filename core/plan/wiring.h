/* Joins the events that providers declare to the inputs that consumers subscribe to. */
#pragma once

#include "graph.h"

/* Binds whatever has been declared or subscribed to since the last call. A consumer that refuses an
 * event is left retired, with its reason. */
void wiring_settle(struct graph *graph);
/* From now on, the demand for the events so far cannot change. */
void wiring_finalise(struct graph *graph);
struct link *link_between(struct instance *provider, struct instance *consumer);
/* Whether events go from one to the other, by any way, or they are the same. */
bool feeds(const struct instance *from, const struct instance *to);
bool event_answers_to(const struct event *event, const char *pattern);

/* Works out the fields and tests of an input for an event. Returns NULL, or why it does not fit. */
const char *binding_resolve(struct binding *binding, const struct reading *reading);
/* Finds the fields for the wants that have been added since. Returns as above. */
const char *binding_resolve_wants(struct binding *binding);
/* Works out from its bindings what is demanded of an event, unless that is final. */
void demand_update(struct event *event);

const struct pav_event *host_declare(struct pav_instance *self,
                                     const struct pav_declaration *declaration);
