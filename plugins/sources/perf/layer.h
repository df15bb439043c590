/* The attachments of one probe, or of all the events that are no probes. A probe has its own, since
 * it may come and go while the run goes on.
 *
 * Between two tasks that inherited the same events, the scheduler swaps the events rather than
 * switch them. The kernel keeps a breakpoint only in the tasks that the events were made for, so
 * when one of the two exits, the other loses its breakpoints. From Linux 6.12 on, a further event
 * forbids the swap. Before, each task gets an anchor as soon as it is seen: an event of the probe
 * that is not inherited. That keeps the breakpoints, and makes the task's children unlike it. */
#pragma once

#include "attachment.h"

/* A child inherits its events this long before its birth is recorded, at most. */
#define FORK_TIME (20 * PAV_MILLISECOND)

struct layer {
    struct plan *plan;
    const GArray *cpus;
    const struct probe *probe; /* NULL for the other events. */
    bool is_disarmed;
    bool is_late; /* It was attached to a target that was being followed already. */

    /* The rest is private. */
    GPtrArray *attachments;
    GPtrArray *finished;     /* Attachments whose last records may still be on their way. */
    GHashTable *attached_at; /* If it is late: when each thread got its attachment. */
    GHashTable *anchors;     /* Descriptors by thread. */
    int program_holders[2];  /* The events that its BPF programs are attached to, or -1. */
};

struct layer *layer_new(struct plan *plan, const GArray *cpus, const struct probe *probe);
void layer_free(struct layer *layer);

/* As attachment_open, but it does nothing if there is nothing to open. */
bool layer_attach(struct layer *layer, int32_t tid, bool on_exec, uint32_t number, GError **error);
/* Whether a child that the thread started at this time may have inherited too little. */
bool layer_missed_child(const struct layer *layer, int32_t parent, int32_t child, int64_t time);
/* False if it cannot be done, unless the thread has gone. */
bool layer_anchor(struct layer *layer, int32_t tid);
void layer_forget_thread(struct layer *layer, int32_t tid);

/* Each adds the records that the kernel dropped to `dropped`. */
void layer_stop(struct layer *layer, uint64_t dropped[N_RING_KINDS]);
/* Closes all descriptors, which takes the breakpoints out. It does not touch the stream. */
void layer_disarm(struct layer *layer, uint64_t dropped[N_RING_KINDS]);
/* As session_sweep. Returns whether the layer is of no more use. */
bool layer_sweep(struct layer *layer, uint64_t dropped[N_RING_KINDS]);
