#pragma once

#include <pavcore/stacks.h>

#include "stacks/perf-map.h"
#include "stacks/runtimes.h"
#include "stacks/space.h"

/* A capture, and what gives its addresses their meaning. */
struct sample_context {
    struct pav_capture capture;
    struct space *user;
    struct space *kernel;
    struct perf_map *perf_map;
    struct runtimes *runtimes;               /* NULL if the process has none. */
    const struct runtime_data *runtime_data; /* For each of those, what it kept of the sample. */
    size_t n_runtimes;
};
