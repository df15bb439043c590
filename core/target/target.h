/* What is being watched: a command, running processes, a cgroup, or the machine. It knows nothing
 * of rules, and outlives them. */
#pragma once

#include "config/node.h"
#include "target/command.h"
#include "target/processes.h"
#include "target/scan.h"

struct target {
    struct pool *pool;
    uint32_t kind; /* A pav_target_kind. */
    bool live;     /* Else it only selects from recordings. */
    int32_t pid;   /* These five are as in struct pav_run. */
    const char *name;
    const char *program;
    const char *cgroup;
    const int32_t *first_processes;
    struct command command;
    GPtrArray *names;
    bool follows;        /* Waits for more processes, rather than end with those that it has. */
    bool takes_children; /* Those that exist already. */

    /* The rest is private. */
    struct processes *processes;
    GArray *unwatched; /* The children that existed already, and are not taken. */
    struct rescan rescan;
    int64_t next_cgroup_scan;
    int searches_left; /* For children that are born while the sources attach. Atomic. */
    bool is_down;      /* None of the names is running. */
};

/* It is freed with the pool. */
struct target *target_new(struct pool *pool);
/* Reads a pipeline's target, which may be NULL, and finds the processes. */
bool target_plan(struct target *target, const struct node *given, bool live, GError **error);
/* Fills in what plugins are told of it. */
void target_describe(const struct target *target, struct pav_run *run);
/* Forks the command, if there is one. */
bool target_start(struct target *target, GError **error);
/* Before target_resume: adds one that a source has seen born, which /proc may no longer link to the
 * rest. */
void target_keep_process(struct target *target, pid_t pid);
/* For sources that start in mid-run: adds the processes that have been born since the run began,
 * and describes a command as the running processes that it now is. */
void target_resume(struct target *target, struct pav_run *run);
/* Looks at the target again, and says whether it is over. */
bool target_has_ended(struct target *target);
/* The milliseconds after which that should be asked again. */
int target_look_interval(const struct target *target);

/* An array of pid_t: what descends from the processes so far, and is not among them. */
GArray *target_find_descendants(const struct target *target, struct pool *pool);
/* Sets `pid`, `program` and `first_processes` from the processes so far. */
void target_survey(struct target *target);
/* The first process that was found after number `*last`, which is moved on to it; or 0. From any
 * thread. */
int32_t target_next_process(struct target *target, guint *last);
void target_set_environment(struct target *target, const char *name, const char *value);
