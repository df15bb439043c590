/* The plugins' counters, and the run's totals. All of this may be used from any thread. */
#pragma once

#include "graph/graph.h"

struct counter {
    uint64_t value;
    char name[];
};

struct totals counters_add_up(const struct graph *graph);
/* Visits those that the core keeps for an instance. */
void counters_visit_own(const struct instance *instance, pav_counter_visitor visit, void *context);

uint64_t *host_counter(struct pav_instance *self, const char *name);
void host_each_counter(struct pav_instance *self, pav_counter_visitor visit, void *context);
