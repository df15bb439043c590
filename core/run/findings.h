/* Findings and tables, on their way from a detector to its actions. */
#pragma once

#include "graph.h"

/* A finding or a table with all that it points to, shared by the queues that hold it. */
struct result {
    atomic_uint references;
    struct pool pool;
    struct instance *detector;
    union {
        struct pav_finding finding;
        struct pav_table table;
    };
    const struct pav_row *row;
};

void result_unref(struct result *result);
size_t result_weight(const struct result *result);

/* Sends out what has been reported, in time order, and wakes the actions. The stream is locked. */
void findings_flush(struct graph *graph);

void host_report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                 const struct pav_finding *given);
void host_publish(struct pav_instance *self, const struct pav_table *given);
