/* One CPU's buffer, into which the kernel writes the records of any number of events. */
#pragma once

#include "common/perf/stream.h"

/* Each kind has rings of its own, so that what is large or frequent crowds out nothing else. */
enum ring_kind {
    RING_STACKS,      /* Drained first: at equal times, a twin goes before its row. */
    RING_CALL_STACKS, /* Stacks that a rescue can replace, and that are therefore rationed. */
    RING_RESCUES,
    RING_WAIT_STACKS, /* A profile's, with a ration of their own. */
    RING_TASKS,       /* Forks, exits, names and mappings. */
    RING_SAMPLES,     /* Rows that hold their own stack. */
    RING_ROWS,
    N_RING_KINDS
};

static inline bool ring_holds_rows(enum ring_kind kind)
{
    return kind == RING_ROWS || kind == RING_SAMPLES;
}

struct ring {
    enum ring_kind kind;
    int fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    int64_t scanned; /* The time of the last record that was taken out. */

    /* If set, it sees each record as that is taken out. */
    void (*preview)(void *context, const uint8_t *record, int64_t time);
    void *preview_context;

    double allowance; /* How many more stacks a rationed ring may take. */
    int64_t refilled;
    bool paused;
};

/* Rounds the size down to a power of two. NULL, with errno set, on failure: ENOMEM if it is too
 * large to be locked in memory. A prompt one wakes its reader for every record. */
struct ring *ring_open(enum ring_kind kind, int cpu, size_t size, bool is_prompt);
void ring_close(struct ring *ring);
/* Moves all that it holds into the stream. */
void ring_drain(struct ring *ring, struct stream *stream);
