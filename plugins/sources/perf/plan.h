/* Decides which perf events to open for what the pipeline demands. */
#pragma once

#include "common/perf/profiler.h"
#include "events.h"
#include "ring.h"

/* A perf event that is opened on every CPU for every thread. */
struct opening {
    const char *name; /* For messages. */
    struct channel *channel;
    enum ring_kind ring;
    char *filter; /* For the kernel; may be NULL. */
};

struct plan {
    struct pav_instance *self;
    struct stream *stream;
    /* The first reports tasks and mappings. A twin follows its partner. */
    GArray *openings;
    bool needs_mappings;
    size_t ring_sizes[N_RING_KINDS]; /* For each CPU; 0 if none is needed. */
    struct profiler *profiler;       /* NULL unless a profile is wanted. */
    struct tracepoint *fork;         /* Where the profiler gets spawning stacks; may be NULL. */
};

/* Adds the channels to the stream, and tells --check about them. */
void plan_make(struct plan *plan, const struct events *events, struct stream *stream);
void plan_clear(struct plan *plan);
/* Takes over `filter`. */
struct channel *plan_add(struct plan *plan, const char *name, const struct perf_event_attr *attr,
                         enum ring_kind ring, char *filter);
/* Has each sample copy the user stack. */
void plan_add_user_stack(struct plan *plan, struct perf_event_attr *attr);
/* Adds what profile:* needs, if anybody wants that. */
void plan_add_profile(struct plan *plan, const struct events *events);
