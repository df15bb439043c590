/* Turns the records of the kernel's trace buffers into batches of events, live and recorded alike.
 * It merges the buffers by time, follows threads, and joins stack records to their events. */
#pragma once

#include "common/threads/threads.h"
#include "common/tracepoints/calls.h"
#include <pavcore/stacks.h>

/* An unsigned number of 1, 2, 4 or 8 bytes. */
static inline uint64_t load_number(const uint8_t *bytes, unsigned size, bool swapped)
{
    uint64_t number = 0;
    memcpy((uint8_t *)&number + (G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof number - size : 0), bytes,
           size);
    return swapped ? GUINT64_SWAP_LE_BE(number) >> (64 - 8 * size) : number;
}

/* One buffer, which has its records in time order. A source embeds this in a struct of its own. */
struct lane {
    /* Moves on to the next record, and fills in the four members that follow. False if there is
     * none for now. */
    bool (*pull)(struct lane *lane);
    int64_t time;
    const uint8_t *data;
    uint32_t size;
    int64_t missed; /* How many were lost before it; -1 if that is unknown. */

    int32_t cpu;
    /* If set, the records are the source's own business, and go here at their turn. */
    void (*take)(struct lane *lane);

    /* Private. */
    bool queued;
    struct lookahead *lookahead;
};

/* One type of record. */
struct kind {
    const struct tracepoint *tracepoint; /* Borrowed. */
    const struct pav_event *event;       /* NULL unless the source has declared it. */
    /* If set, it says which records are rows. */
    bool (*admits)(void *context, int32_t tid, const uint8_t *record, size_t size);
    void *context;
    uint64_t n_seen;
    /* If the records of raw_syscalls also stand for those of syscalls:*, the kind of each slot. */
    struct raw_calls *raw_calls;
    struct kind *calls;
    int meaning; /* Private. */
};

struct ftrace {
    struct pav_instance *self;
    struct pav_symbolizer *symbols;
    struct threads threads;

    /* The source may set these before the first record. */
    bool swapped;       /* The records are in the other byte order. */
    unsigned long_size; /* The kernel's. */
    bool awaits_exec;   /* Until the first exec, the traced process is still a copy of pavcore. */
    bool reads_maps;    /* Mappings come from /proc. */
    bool reads_cgroups; /* As do the cgroups of threads. */
    int64_t shift;      /* From the records' clock to the axis. */
    /* Meets a type of record that is new, and may call ftrace_add_kind. */
    void (*discover)(void *context, uint32_t id);
    void *context;

    /* The source reads these. */
    int32_t status; /* PAV_OK, until the core says otherwise. */
    int64_t now;
    uint64_t bad_records; /* Records that were too short, or of no known type. */
    bool saw_selected;    /* Whether any record was of a process that `threads` selects. */

    /* The rest is private. */
    GPtrArray *kinds; /* By id. */
    GPtrArray *lanes;
    GPtrArray *lookaheads;
    GPtrArray *heap; /* The lanes that have a record, earliest first. */
    guint n_in_gap;  /* Those whose record comes after a loss. */
    int64_t next_void;
    int64_t latest_stack; /* The time of the last record that was joined to its row. */
    struct batch *batch;
};

struct ftrace *ftrace_new(struct pav_instance *self, bool live);
/* Its stacks must all have been released. Takes NULL. */
void ftrace_free(struct ftrace *ftrace);

/* The events that it needs to follow threads, and the records that hold stacks. */
#define FTRACE_TASK_EVENTS                                                                         \
    "task:task_newtask", "task:task_rename", "sched:sched_process_exec", "sched:sched_process_exit"
#define FTRACE_STACK_EVENTS "ftrace:kernel_stack", "ftrace:user_stack"

/* Returns the kind that has the tracepoint's id, new or not; NULL if the id is impossible. */
struct kind *ftrace_add_kind(struct ftrace *ftrace, const struct tracepoint *tracepoint);
struct kind *ftrace_kind(const struct ftrace *ftrace, uint32_t id);
/* As raw_calls_find, for a kind of raw_syscalls. */
int32_t ftrace_find_calls(struct ftrace *ftrace, struct kind *kind, const char *pattern);
/* The lane is borrowed. */
void ftrace_add_lane(struct ftrace *ftrace, struct lane *lane);

/* When the next record is, by the records' clock; false if there is none. */
bool ftrace_peek(struct ftrace *ftrace, int64_t *time);
/* Emits all that is no newer than `horizon`. Returns as host->emit. */
int32_t ftrace_release(struct ftrace *ftrace, int64_t horizon);
/* Emits all of a recording, and advances to its last record, whether or not that is wanted. */
int32_t ftrace_replay(struct ftrace *ftrace);
