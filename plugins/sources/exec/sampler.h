/* The three ways of taking samples: run a command each time, read a file, or follow a stream. */
#pragma once

#include "common/process/child.h"
#include "parser.h"

struct sampler {
    struct metric metric;
    struct parser parser;
    struct command command;
    const char *path;
    int64_t interval;
    int64_t timeout; /* 0 for none. */
    size_t max_output;
    uint64_t count; /* 0 for no end. */
    GString *output;
    bool stopping;
};

/* Each blocks until the samples end or the run does. */
int32_t sampler_run_periodically(struct sampler *sampler);
int32_t sampler_run_stream(struct sampler *sampler);
