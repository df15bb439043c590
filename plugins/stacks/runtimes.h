/* The language runtimes in one program of one live process, each with its provider attached. */
#pragma once

#include <pavcore/runtime.h>

#include <glib.h>
#include <stdbool.h>

#include "stacks/space.h"

#define MAX_RUNTIMES 4

struct runtime {
    struct pav_process process;
    const struct pav_runtime *provider;
    const struct module *module; /* The one with the marker. Only to compare with. */
    void *state;
    GMutex lock; /* Held around the provider's steps. */
};

/* What a runtime keeps of a sample. */
struct runtime_data {
    const void *bytes;
    size_t size;
};

struct runtime_watcher {
    pav_runtime_visitor visit; /* May be NULL. */
    void *context;
};

/* It is counted. */
struct runtimes;

struct runtimes *runtimes_new(int32_t pid);
/* Both take NULL. */
struct runtimes *runtimes_ref(struct runtimes *runtimes);
void runtimes_unref(struct runtimes *runtimes);
/* Below a count that runtimes_capture has given. */
struct runtime *runtimes_get(struct runtimes *runtimes, size_t index);

/* The rest is for the thread that follows the mappings. */

/* Attaches the providers whose markers are in the space. It is cheap if nothing has changed. */
void runtimes_update(struct runtimes *runtimes, const struct space *space,
                     struct runtime_watcher watcher);
/* Whether a provider has asked to be tried again. */
bool runtimes_are_pending(const struct runtimes *runtimes);
/* The source has finished. */
void runtimes_stop(struct runtimes *runtimes);
/* The program has gone, so its pid must not be read any more. */
void runtimes_end(struct runtimes *runtimes, struct runtime_watcher watcher);
/* Runs the capture steps, and returns the number of runtimes. `buffer` has PAV_MAX_RUNTIME_DATA
 * bytes for each. */
size_t runtimes_capture(struct runtimes *runtimes, const struct pav_capture *capture,
                        uint8_t *buffer, struct runtime_data data[MAX_RUNTIMES]);
