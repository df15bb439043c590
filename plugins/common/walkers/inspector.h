/* Reads a runtime's objects from user space: whatever is still the same a moment after a sample,
 * and the frames of a thread that is known to stand still. */
#pragma once

#include "functions.h"

/* Copies all of the bytes out of a process, and returns 0; or else a negated errno. */
typedef int (*memory_reader)(int32_t pid, uint64_t address, void *buffer, size_t size);

/* A process with a runtime. */
struct subject {
    int32_t pid;
    struct walk_settings settings;
    GHashTable *scripts; /* V8's; see v8-scripts.c. These two are made on first use. */
    size_t scripts_size;
    GHashTable *inlinings; /* See v8-inlining.c. */
};

struct subject *subject_new(int32_t pid, const struct walk_settings *settings);
void subject_free(struct subject *subject);

struct inspector;

/* It adds to `functions` all that it comes across. */
struct inspector *inspector_new(struct functions *functions, memory_reader read);
void inspector_free(struct inspector *inspector);

/* Adds a function that the kernel has described, with what the kernel could not read. `subject` is
 * NULL if the process is not known yet. */
void inspector_take_description(struct inspector *inspector, struct subject *subject,
                                uint16_t runtime, const struct walk_description *description);

/* Walks a thread that is blocked, by its id in its own pid namespace. The result is a record as
 * from the kernel, and lasts until the next call. */
const struct walk_header *inspector_walk(struct inspector *inspector, struct subject *subject,
                                         int32_t inner_tid, uint64_t sp, size_t *size);

enum { MAX_INLINED = 16 };

/* The functions that V8's optimiser has inlined, innermost first. */
struct inlined {
    uint32_t count;
    uint64_t functions[MAX_INLINED];
};

/* Those that were running at this address of the function's code. NULL if that is no compiled code
 * of its, or no longer. */
const struct inlined *inspector_find_inlined(struct inspector *inspector, struct subject *subject,
                                             uint64_t function, uint64_t pc, int64_t now);
