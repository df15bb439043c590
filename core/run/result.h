/* A finding or a table with all that it points to, shared by the queues that hold it. */
#pragma once

#include "graph/graph.h"

struct result {
    atomic_uint references;
    struct pool pool;
    struct detector *detector;
    enum result_kind {
        RESULT_FINDING,
        RESULT_RESOLVED,
        RESULT_MEASUREMENT
    } kind; /* If no table. */
    struct annotations *annotations;
    union {
        struct pav_finding finding;
        struct pav_table table;
    };
    const struct pav_row *row;
};

struct result *result_new(struct detector *detector);
void result_unref(struct result *result);
size_t result_weight(const struct result *result);
