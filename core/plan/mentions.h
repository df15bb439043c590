/* The words by which the rules may name fields, for the providers that add fields on request. */
#pragma once

#include "graph/graph.h"

const char *host_mention(struct pav_instance *self, uint32_t index);
