/* The tracepoints and probes that the pipeline has named, and those that the source needs. */
#pragma once

#include "common/ftrace/ftrace.h"
#include "common/probes/probes.h"
#include "instance.h"

struct events {
    struct pav_instance *self;
    GPtrArray *all;
    GHashTable *by_name;
    struct probes *probes;
    bool needs_stacks; /* Known after events_plan. */
};

void events_init(struct events *events, struct pav_instance *self);
/* Remove the instance first. */
void events_clear(struct events *events);

/* Returns as the plugin's `find`. */
int32_t events_find(struct events *events, const char *name, const char *const *request);
/* Chooses the kernel's filters, and tells --check about them. */
void events_plan(struct events *events);
/* Switches on the tracepoints in the instance, and tells `ftrace` of them. */
bool events_enable(struct events *events, const char *root, const struct instance *instance,
                   struct ftrace *ftrace, GError **error);
/* Likewise for a probe. */
bool events_enable_probe(struct events *events, struct probe *probe,
                         const struct instance *instance, struct ftrace *ftrace, GError **error);
/* From any thread. */
void events_disable_probe(const struct probe *probe, const struct instance *instance);
