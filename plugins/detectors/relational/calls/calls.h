/* Asks a source for probes on a program's functions, and counts the calls that it delivers. */
#pragma once

#include <pavcore/plugin.h>

#include "hotspots.h"
#include "zoom.h"

struct calls_plan {
    const struct executable *program;
    const struct routines *routines; /* Those marked as probed in the bad run are. */
    const struct zoom *zoom;         /* Or NULL. */
    const char *const *keys;         /* Such as "lookup.arg1", ending with NULL. */
    struct hotspots *hotspots;       /* Gets the CPU samples; may be NULL. */
    bool probe_instructions;         /* See returns at the instructions, not by a return probe. */
};

struct calls;

/* Subscribes, and from then on counts into `census`. */
struct calls *calls_new(struct pav_instance *self, const struct calls_plan *plan,
                        struct census *census);
/* Takes NULL. */
void calls_free(struct calls *calls);

void calls_take(struct calls *calls, const struct pav_batch *batch, uint32_t row);
void calls_lose(struct calls *calls);
void calls_finish(struct calls *calls);
