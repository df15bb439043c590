/* The half of a symbolizer that names addresses. It reads files, so it works under a lock,
 * which the thread that follows the mappings never waits for. */
#pragma once

#include <glib.h>

#include "stacks/frame-builder.h"
#include "stacks/interleave.h"
#include "stacks/modules.h"
#include "stacks/stack-cache.h"

/* Guards each resolver, the loaded part of each module, and the binaries that they share. */
extern GMutex naming_lock;

struct resolver {
    char *symfs;
    bool live;
    bool shows_plumbing;
    int64_t recorded; /* When the recording was last written, as a file time; 0 if unknown. */
    bool other_host;
    bool other_kernel;
    const struct arch *arch;
    GHashTable *build_ids; /* Path to the id that the recording gives for it. */
    struct kernel *kernel; /* Has a lock of its own. */
    struct modules *modules;
    uint64_t n_walks; /* Including one in progress. */
    struct frame_builder builder;
    struct interleaver *interleaver;
    struct stack_cache *cache; /* Has a lock of its own. */
};

/* Copies the capture and takes references to the spaces, unless the stack is cached, or is
 * unwound now. */
struct pav_stack *stack_new(struct resolver *resolver, const struct sample_context *sample);
