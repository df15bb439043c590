/* Recordings: opening them, finding the source that reads each, and reading pipes. */
#pragma once

#include "graph/graph.h"

struct file {
    struct pav_file public; /* First, so that host_read can cast. */
    uint64_t position;
    int packed_fd; /* The file itself, if `public` is what it unpacks to; else -1. */
};

struct file *file_open(struct pool *pool, const char *path, GError **error);
struct plugin *file_recognise(struct graph *graph, struct file *file, GError **error);
/* For a file whose source is given. Like that, it unpacks one that is compressed. */
bool file_prepare_for(struct graph *graph, struct file *file, struct plugin *plugin,
                      GError **error);
/* As host->reads_file. */
bool graph_reads_file(const struct graph *graph, const char *path);

uint32_t host_reads_file(struct pav_instance *self, const char *path);
const struct pav_file *host_file(struct pav_instance *self, uint32_t index);
int64_t host_read(struct pav_instance *self, const struct pav_file *file, void *buffer,
                  uint64_t capacity, int32_t timeout_ms);
