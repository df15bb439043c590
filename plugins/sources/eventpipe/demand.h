/* Works out which providers, keywords and levels a pipeline needs of a live runtime. */
#pragma once

#include "common/dotnet/eventpipe/ipc.h"

#include "common/dotnet/catalog.h"

struct demand {
    GArray *providers; /* Of struct ipc_provider. */
    struct ipc_request request;
    bool stacks;       /* Stacks are wanted for certain. */
    bool maybe_stacks; /* Or they may be, for an event that is yet to be described. */
};

void demand_init(struct demand *demand);
void demand_clear(struct demand *demand);

/* Enables the provider of an EventSource's event, and returns as a source's `find`. */
int32_t demand_add_event(struct demand *demand, struct pav_instance *self, const char *name);
/* Adds the runtime's events and the options, and fills in `request`. */
int32_t demand_complete(struct demand *demand, struct pav_instance *self,
                        const struct dotnet_catalog *catalog);
