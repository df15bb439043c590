/* What the live source knows of a thread. */
#pragma once

#include "common/perf/stream.h"

struct live_thread {
    struct thread common;
    bool ignored;        /* It descends from pavcore, as a metric's command does. */
    uint32_t attachment; /* The highest that it has reported through; see struct origin. */
    GHashTable *probe_attachments; /* Likewise, by the channel of a probe; may be NULL. */
    /* Of the channels with `may_be_open`: the last of syscalls:*, and that of raw_syscalls. */
    const struct pav_event *latest_entries[2];

    /* The system call that it is in, while that has no stack; see twins.c. */
    struct {
        uint64_t row; /* The serial number of the entry's row; 0 if there is no such call. */
        GSList *promises;
    } call;
};

/* As threads_get. */
static inline struct live_thread *live_thread(struct stream *stream, int32_t tid)
{
    return (struct live_thread *)threads_get(&stream->threads, tid);
}
