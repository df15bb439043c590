/* Keeps some of each routine's CPU samples with their stacks, to say where its time goes. */
#pragma once

#include <pavcore/plugin.h>

#include "detectors/relational/source-text.h"

struct hotspots;

struct hotspots *hotspots_new(struct pav_instance *self);
/* Takes NULL. */
void hotspots_free(struct hotspots *hotspots);
void hotspots_take(struct hotspots *hotspots, uint32_t routine, const struct pav_batch *batch,
                   uint32_t row);

/* The commonest place in the samples. Its texts live as long as the hotspots, and may be NULL. */
struct hotspot {
    const char *function;
    const char *host; /* The function that it was inlined in. */
    struct source_line line;
    const char *library; /* The path of the library that it lies in, unless that is the program. */
    const char *callee;  /* If most of the time is in the C library or the kernel, where. */
};

/* `program` is the path of the binary that is probed. It names stacks, so it may block. */
struct hotspot hotspots_find(const struct hotspots *hotspots, uint32_t routine,
                             const char *program);
