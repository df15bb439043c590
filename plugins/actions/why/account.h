/* Shares out a stretch of one thread's time. Waits are timed exactly, and what they leave is the
 * running time, which the samples divide among places. So the parts add up to the whole. */
#pragma once

#include "causes.h"

enum thread_state { STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED, STATE_UNKNOWN };

struct part {
    enum thread_state state;
    int64_t duration;
    uint64_t n_waits;          /* 0 if most were sampled. */
    const struct cause *cause; /* May be NULL. */
    /* Of all that went into it, what took the most time. Either may be NULL. */
    const struct call *stack;
    const struct span *wait;
    const struct call *under; /* A caller that says more than the place alone does; or NULL. */
    bool is_mixed;            /* Other causes, wakers or rivals had much of the time. */
    bool is_rest;             /* It sums up parts that were too many to list. */
    const char *doubt;        /* Why the state or the stack is not known; or NULL. */
};

/* An array of struct part, longest first, which lasts until the history's next row. */
GArray *account_for(const struct history *history, int32_t tid, int64_t from, int64_t to);

static inline const struct part *part_at(const GArray *parts, guint index)
{
    return &g_array_index(parts, struct part, index);
}

/* The thread that ended the part's waits; NULL if that is not known, or an interrupt did. */
static inline const struct waker *part_waker(const struct part *part)
{
    const struct waker *waker =
        part->state == STATE_BLOCKED && part->wait ? &part->wait->waker : NULL;
    return waker && waker->is_known && !waker->is_interrupt ? waker : NULL;
}
