/* Finds the threads that are blocked already when their process is attached to. They are never
 * stopped: /proc tells of the call, the stack is copied, and then the thread must not have moved.
 *
 * What is found joins the stream as a sample, so that it has its turn among the kernel's. */
#pragma once

#include "common/perf/stream.h"
#include "common/walkers/walkers.h"

struct blocked {
    struct stream *stream;
    struct walkers *walkers;
    struct channel *channel;
    uint32_t stack_size; /* How much of each stack is copied. */
    GArray *entries;     /* The channels that want a row for a call that is open already. */
    const struct syscall_table *calls;
    bool warns; /* Of a process that may not be looked into. */
};

/* Adds a channel of CHANNEL_BLOCKED, after the stream's first. */
struct blocked *blocked_new(struct stream *stream, struct walkers *walkers);
void blocked_free(struct blocked *blocked);

/* Whether a thread that is found in a system call can be given a record of this tracepoint. */
bool blocked_can_stand_for(const struct tracepoint *tracepoint);
void blocked_add_entry(struct blocked *blocked, struct channel *live);

/* Call it once the process's events are enabled. Does nothing if `blocked` is NULL. */
void blocked_look(struct blocked *blocked, int32_t pid);
/* Emits the entries that a sample of the channel stands for. */
void blocked_take_sample(struct blocked *blocked, const struct moment *moment);
