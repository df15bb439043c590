/* For tests: the lines of a workload that comments mark. */
#pragma once

#include "harness.h"

static inline const char *workload_source(const char *name)
{
    return source_path(format("plugins/detectors/relational/workloads/%s", name));
}

static inline int line_of(const char *name, const char *mark)
{
    const char *text = read_file(workload_source(name));
    int line = 1;
    for (const char *end = strstr(text, format("/* %s */", mark)); text < end; text++)
        line += *text == '\n';
    return line;
}

static inline const char *place_of(const char *name, const char *mark)
{
    return format("%s:%d", name, line_of(name, mark));
}
