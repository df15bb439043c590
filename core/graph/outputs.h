/* The host's services for outputs. */
#pragma once

#include "graph/graph.h"

/* As claims_add, but it also refuses a file that the run reads. */
bool graph_claim_output(struct graph *graph, const char *writer, const char *path, uint32_t flags,
                        GError **error);

int32_t host_claim_output(struct pav_instance *self, const char *path, uint32_t flags);
int32_t host_open_output(struct pav_instance *self, const char *path, uint32_t flags);
int64_t host_write_output(struct pav_instance *self, int32_t fd, const void *data, uint64_t size);
