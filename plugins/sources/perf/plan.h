/* Decides which perf events to open for what the pipeline demands. */
#pragma once

#include "blocked.h"
#include "common/perf/profiler.h"
#include "common/perf/scheduler.h"
#include "events.h"
#include "recorder.h"
#include "ring.h"

#define PLAN_RATIONED_STACKS "stacks on entry or, at a high rate, once the call blocks or runs long"

/* A perf event that is opened on every CPU for every thread. */
struct opening {
    const char *name; /* For messages. */
    struct channel *channel;
    enum ring_kind ring;
    char *filter;              /* For the kernel; may be NULL. */
    const struct probe *probe; /* NULL unless it is a probe's. */
    bool is_sparse;            /* Something else than `filter` holds back most events. */

    /* With `uses_bpf`. Each descriptor is borrowed, and 0 for none. */
    bool holds_breakpoints; /* It is never enabled: it keeps its probe in the target's memory. */
    int program;            /* A BPF program that is attached to it. */
    int first_program;      /* With breakpoints: another, which runs before that. */
    int output_map;         /* The perf event array that gets each CPU's descriptor. */
};

struct plan {
    struct pav_instance *self;
    struct stream *stream;
    /* The first reports tasks and mappings. Twins follow their partner. */
    GArray *openings;
    GHashTable *needs;       /* From needs_collect. */
    bool uses_bpf;           /* The kernel then follows the target; see opening_is_per_thread. */
    struct offload *offload; /* NULL unless it does. */
    bool names_tasks;        /* Some event that has no opening has a field with a pid. */
    bool needs_mappings;
    bool needs_rescues;
    bool wants_cgroups, has_cgroups;
    size_t ring_sizes[N_RING_KINDS]; /* For each CPU; 0 if none is needed. */
    struct profiler *profiler;       /* NULL unless a profile is wanted. */
    struct recorder *recorder;       /* If a timeline is wanted, either this makes it, */
    struct scheduler *scheduler;     /* or this. */
    struct blocked *blocked;         /* NULL unless threads that are blocked already are wanted. */
    struct walkers *walkers;         /* See walking.h, */
    int64_t urgent_until;            /* also for this. */
    GPtrArray *tracepoints;          /* Those that the source needs for itself. */
};

/* Adds the channels to the stream, and tells --check about them. */
void plan_make(struct plan *plan, const struct events *events, GPtrArray *queries,
               struct stream *stream);
/* Adds a probe unless it is there already, also once the run has started. */
void plan_add_probe(struct plan *plan, struct probe *probe);
void plan_clear(struct plan *plan);
/* Takes over `filter`. */
struct channel *plan_add(struct plan *plan, const char *name, const struct perf_event_attr *attr,
                         enum ring_kind ring, char *filter);
/* The opening that was added last. */
struct opening *plan_last(const struct plan *plan);
/* Adds one that no rule has named. NULL if it cannot be had. */
struct channel *plan_add_tracepoint(struct plan *plan, const char *name,
                                    const struct perf_event_attr *attr, enum ring_kind ring);
/* Has each sample copy the user stack. */
void plan_add_user_stack(struct plan *plan, struct perf_event_attr *attr);
/* Has the threads that are blocked at the attach looked at, and their stacks copied if wanted. */
struct blocked *plan_add_blocked(struct plan *plan, bool with_stacks);
/* Has each sample say its cgroup, if the event's is wanted. */
void plan_add_cgroup(struct plan *plan, struct perf_event_attr *attr, const struct pav_event *event,
                     uint32_t n_own_fields);
/* Opens the latest channel of rows once more, for stacks. Takes over `filter`. */
struct channel *plan_add_twin(struct plan *plan, struct channel *rows, enum ring_kind ring,
                              char *filter);
/* Notes whether a tracepoint's rows open or close calls, and whether open ones are looked for. */
void plan_mark_call(struct plan *plan, struct channel *rows);
/* Takes the events of a wide glob of system calls from raw_syscalls. Returns the set of them. */
GHashTable *plan_add_raw_calls(struct plan *plan, const struct events *events);
/* Adds what profile:* needs, if anybody wants that. */
void plan_add_profile(struct plan *plan, const struct events *events);
/* Likewise for timeline:*. */
void plan_add_timeline(struct plan *plan, const struct events *events);
