/* The processes that are known to be the target's, in the order in which they were found. Any
 * thread may use the list. */
#pragma once

#include "base/pool.h"

#include <sys/types.h>

enum relation {
    RELATION_NAMED,      /* The user gave its pid or its name. It is held by a pidfd. */
    RELATION_DESCENDANT, /* Of --children. The run lasts as long as one of these two kinds does. */
    RELATION_OTHER       /* The command, a member of a cgroup, or one that was born in the run. */
};

struct processes;

/* It is freed with the pool. */
struct processes *processes_new(struct pool *pool);
/* Passes over one that is listed already. False, with errno set, if a named one cannot be had. */
bool processes_add(struct processes *processes, pid_t pid, enum relation relation);
/* Likewise for an array of pid_t, of which some may have gone. */
void processes_add_all(struct processes *processes, const GArray *pids, enum relation relation);
/* Forgets those that are neither named nor in an array of pid_t. */
void processes_keep(struct processes *processes, const GArray *pids);
/* Forgets the named ones that have exited, and says whether the run has any left to wait for. */
bool processes_are_alive(struct processes *processes);

/* An array of pid_t. */
GArray *processes_list(struct processes *processes, struct pool *pool);
/* The first that was found after number `*last`, which is moved on to it; or 0. */
pid_t processes_next(struct processes *processes, guint *last);
