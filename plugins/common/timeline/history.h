/* The latest part of the timeline, as an action keeps it: bounded in age and in bytes. */
#pragma once

#include "calls.h"
#include "events.h"

#define HISTORY_COMM_SIZE 16
/* The end of a wait that is still open, and the wake-up of one that is still blocked. */
#define HISTORY_NEVER INT64_MAX

struct actor {
    int32_t pid, tid;
    char comm[HISTORY_COMM_SIZE]; /* Empty if unknown. */
};

struct waker {
    struct actor thread; /* For an interrupt, whichever happened to be running. */
    struct call *stack;
    bool is_known;
    bool is_interrupt;
};

/* A sample or a wait. */
struct span {
    enum timeline_kind kind;
    uint32_t flags; /* timeline_wait_flags */
    struct actor thread;
    int64_t start, end;
    struct call *stack;
    struct span *earlier, *later; /* The thread's; NULL for an open wait. */

    /* A wait's. It was blocked until it was woken, and runnable from then on. */
    int64_t woken;
    int64_t weight; /* More than its length if it stands for other short waits too, */
    int64_t since;  /* which are no older than this. */
    struct waker waker;
    struct actor behind;
};

static inline bool span_is_sampled_wait(const struct span *span)
{
    return span->kind == TIMELINE_WAIT && span->end != HISTORY_NEVER &&
           span->weight > span->end - span->start;
}

struct history_gap {
    int64_t from, to;
};

struct history {
    struct pav_instance *self;
    GQueue spans;        /* Those that have ended, oldest first. */
    GArray *gaps;        /* In which records may be missing. */
    bool is_provided;    /* Some source has a timeline. */
    bool has_waits;      /* If not, only samples are known. */
    int64_t now;         /* The time of the latest row. */
    int64_t complete_to; /* What began before this has been reported, */
    int64_t kept_from;   /* and what ended after this is still here. */
    int64_t squeezed_at; /* The latest time that was given up for room, rather than for its age. */
    bool has_aged;       /* Something has been given up for its age. */
    int64_t period;      /* Of the samples; 0 before the first. */

    /* The rest is private. */
    uint32_t input;
    int64_t max_age;
    size_t max_weight;
    const struct pav_event *events[TIMELINE_KINDS]; /* Those that rows have come with. */
    int64_t stalled_at, stalled_since;
    struct calls calls;
    GHashTable *threads;
    uint64_t *forgotten;
};

/* The option that bounds it, for an action's table. */
#define HISTORY_OPTION_MEMORY                                                                      \
    PAV_OPTION(.name = "memory", .type = PAV_OPTION_SIZE, .minimum = "64KiB", .maximum = "16GiB",  \
               .help = "How much is kept of the past. By default 2 MiB for each CPU, and at "      \
                       "least 16 MiB; 256 MiB for a recording")
size_t history_memory_option(struct pav_instance *self);

/* In `create`: subscribes. */
void history_init(struct history *history, struct pav_instance *self, int64_t max_age,
                  size_t max_weight);
/* Takes one that is zeroed. */
void history_clear(struct history *history);

/* For the action's callbacks of these names. history_row returns false if the row is another
 * input's; it names stacks, so it may block. */
void history_bind(struct history *history, uint32_t input);
bool history_row(struct history *history, const struct pav_row *row);
void history_lost(struct history *history, const struct pav_loss *loss);

/* Whether all is known up to a time, or as much as ever will be. */
bool history_has_reached(struct history *history, int64_t time);
/* Whether records may be missing between two times. */
bool history_has_gap(const struct history *history, int64_t from, int64_t to);
/* The spans that overlap a range, oldest first and then those that are open: one thread's or, with
 * TIMELINE_NO_TID, all. They last until the next row. */
GPtrArray *history_select(const struct history *history, int32_t tid, int64_t from, int64_t to);
