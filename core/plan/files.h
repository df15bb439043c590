/* Recordings: opening them, finding the source that reads each, and reading pipes. */
#pragma once

#include "graph.h"

struct file {
    struct pav_file public; /* First, so that host_read can cast. */
    uint64_t position;
};

struct file *file_open(struct pool *pool, const char *path, GError **error);
struct plugin *file_recognise(struct loader *loader, const struct file *file, GError **error);
/* As host->reads_file. */
bool graph_reads_file(const struct graph *graph, const char *path);

uint32_t host_reads_file(struct pav_instance *self, const char *path);
const struct pav_file *host_file(struct pav_instance *self, uint32_t index);
int64_t host_read(struct pav_instance *self, const struct pav_file *file, void *buffer,
                  uint64_t capacity, int32_t timeout_ms);
