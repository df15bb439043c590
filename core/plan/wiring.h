/* Joins the events that providers declare to the inputs that consumers subscribe to. */
#pragma once

#include "graph/graph.h"

/* Binds whatever has been declared or subscribed to since the last call. A consumer that refuses an
 * event is left retired, with its reason. */
void wiring_settle(struct graph *graph);
/* From now on, the demand for the events so far cannot change. */
void wiring_finalise(struct graph *graph);
struct link *link_between(struct instance *provider, struct instance *consumer);
/* Whether events go from one to the other, by any way, or they are the same. */
bool feeds(const struct instance *from, const struct instance *to);

const struct pav_event *host_declare(struct pav_instance *self,
                                     const struct pav_declaration *declaration);
