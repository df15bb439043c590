/* Watches running processes, and merges their events into one stream. */
#pragma once

#include "demand.h"
#include "port.h"

/* A source's `run`. `port` is NULL unless the target is a command. */
int32_t live_run(struct pav_instance *self, struct dotnet_catalog *catalog,
                 const struct demand *demand, struct port *port);
