/* Follows threads and mappings through the records that describe them, and takes stacks. */
#pragma once

#include "channel.h"
#include "common/threads/threads.h"

enum task_outcome {
    TASK_FOLLOWED,
    TASK_MALFORMED,
    /* An EXIT straight after an exec, with nothing mapped. That is how the kernel takes a thread's
     * perf events away when it runs a privileged or unreadable program. The thread lives on. */
    TASK_DETACHED
};

/* Why a process may be detached, for the user. */
#define TASK_DETACHED_CAUSE                                                                        \
    "the kernel hides a program that is setuid or setgid, gains file capabilities, or cannot be "  \
    "read by its user"

static inline bool tasks_take_type(uint32_t type)
{
    return type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_COMM ||
           type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2;
}

/* For a record of one of those types. */
enum task_outcome tasks_apply(struct threads *threads, struct pav_symbolizer *symbols,
                              const uint8_t *record);

/* A new stack from a sample; NULL if it holds no address. `walk_now` is PAV_CAPTURE_UNWIND_NOW. */
struct pav_stack *tasks_stack(struct pav_symbolizer *symbols, const struct channel *channel,
                              const uint8_t *record, bool walk_now);
