/* The events that the pipeline has named. */
#pragma once

#include <linux/perf_event.h>

#include "common/tracepoints/tracepoint.h"

struct event {
    const struct pav_event *declared;
    struct tracepoint *tracepoint; /* NULL for a counter. Its id is not read before `start`. */
    struct perf_event_attr attr;   /* A counter's. */
    bool at_entry;                 /* It fires at a function's first instruction. */
};

struct events {
    struct pav_instance *self;
    GPtrArray *all;
    GHashTable *by_name;
    bool sees_kernel; /* Whether we may sample more than user space. */
};

void events_init(struct events *events, struct pav_instance *self);
void events_clear(struct events *events);
/* Declares the counters and tracepoints that a name means. Returns as the plugin's `find`. */
int32_t events_find(struct events *events, const char *name);
/* Takes over a tracepoint and declares it. NULL, with the reason given to the core, on failure. */
struct event *events_add_tracepoint(struct events *events, struct tracepoint *tracepoint,
                                    const char *const *aliases);
/* NULL if it has not been declared. */
struct event *events_get(const struct events *events, const char *name);
