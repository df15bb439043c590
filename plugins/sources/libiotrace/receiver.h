/* Receives calls live, where libiotrace expects InfluxDB. */
#pragma once

#include "emitter.h"
#include "server.h"

/* Emits what the server receives until the run stops, and returns a pav_status. */
int32_t receiver_run(struct pav_instance *self, struct server *server, struct decoder *decoder,
                     struct emitter *emitter);
