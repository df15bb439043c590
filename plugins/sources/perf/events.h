/* The events that the pipeline has named. */
#pragma once

#include <linux/perf_event.h>

#include "common/perf/profile-events.h"
#include "common/probes/probes.h"
#include "common/timeline/events.h"

struct event {
    const struct pav_event *declared;
    struct tracepoint *tracepoint; /* NULL for a counter. Its id is not read before `start`. */
    struct perf_event_attr attr;   /* A counter's. */
    struct probe *probe;           /* If it stands for one. Probes are not among `all`. */
};

struct events {
    struct pav_instance *self;
    GPtrArray *all;
    GHashTable *by_name;
    struct probes *probes;
    struct profile_events profile;
    struct timeline_events timeline;
    bool sees_kernel; /* Whether we may sample more than user space. */
    bool has_bpf;     /* Whether programs will make the records. Set it before any `find`. */
};

void events_init(struct events *events, struct pav_instance *self);
void events_clear(struct events *events);
/* Declares the counters, tracepoints and probes that a name means. Returns as `find`. */
int32_t events_find(struct events *events, const char *name, const char *const *request);
/* Takes over a tracepoint and declares it. NULL, with the reason given to the core, on failure. */
struct event *events_add_tracepoint(struct events *events, struct tracepoint *tracepoint,
                                    const char *const *aliases);
/* NULL if it has not been declared. */
struct event *events_get(const struct events *events, const char *name);
