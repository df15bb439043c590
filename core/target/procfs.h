/* What /proc says of processes. */
#pragma once

#include "base/pool.h"

#include <sys/types.h>

/* The name of a process, as ps shows it, or NULL. */
const char *procfs_name(struct pool *pool, pid_t pid);
/* Its words, each with a NUL; NULL for a kernel thread, or a process that has exited. `folder`, if
 * given, is set to where that and `exe` are: another thread's, if the main one has exited. */
const char *procfs_command_line(struct pool *pool, pid_t pid, size_t *length, const char **folder);
/* Appends the children of one thread to an array of pid_t. */
void procfs_add_children(struct pool *pool, GArray *pids, pid_t pid, pid_t tid);
/* Appends all that is descended from the processes in the array, and is not in it yet. The
 * pids in the set `left_out`, which may be NULL, are passed over with their descendants. */
void procfs_add_descendants(struct pool *pool, GArray *pids, GHashTable *left_out);
/* False for one that has exited, even if it has not been waited for. */
bool procfs_is_running(pid_t pid);
/* A new set of the pids in an array. */
GHashTable *procfs_set_of(const GArray *pids);
/* The pid that was given out last, or 0. */
pid_t procfs_last_pid(struct pool *pool);

static inline pid_t procfs_parse_pid(const char *text)
{
    return (pid_t)g_ascii_strtoll(text, NULL, 10);
}
