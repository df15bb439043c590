/* The command line. */
#pragma once

#include "config/pipeline.h"

enum { FIRST_LONG_FLAG = 256 };

struct flag {
    int code; /* Its letter, if below FIRST_LONG_FLAG. */
    const char *name;
    const char *argument;
    const char *help; /* NULL for Perf Avore's spellings, which come last. */
};
extern const struct flag all_flags[];

struct arguments {
    struct pipeline *pipeline; /* With the rules, --set, --audit and the target merged in. */
    GPtrArray *recordings;
    GPtrArray *plugin_folders;
    const char *stats_path;
    int64_t duration; /* 0 for no limit. */
    int argc;         /* Kept for reading the files again. */
    char **argv;
    bool oneline;
    bool fail_on_findings;

    enum task {
        TASK_RUN,
        TASK_CHECK,
        TASK_LIST_EVENTS,
        TASK_LIST_PLUGINS,
        TASK_HELP_PLUGIN,
        TASK_TEST_PLUGIN,
        TASK_HELP,
        TASK_VERSION
    } task;
    const char *topic; /* The task's argument. */
};

bool arguments_parse(struct pool *pool, int argc, char **argv, struct arguments *arguments,
                     GError **error);
void arguments_print_help(void);
