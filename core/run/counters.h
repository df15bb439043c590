/* The plugins' counters, and the run's totals. All of this may be used from any thread. */
#pragma once

#include "graph.h"

struct counter {
    char *name;
    uint64_t value;
};

struct totals {
    uint64_t seen, lost, found;
};

struct totals counters_add_up(const struct graph *graph);
void counters_clear(struct instance *instance);

uint64_t *host_counter(struct pav_instance *self, const char *name);
void host_each_counter(struct pav_instance *self, pav_counter_visitor visit, void *context);
