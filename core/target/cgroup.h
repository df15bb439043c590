/* Cgroups of the v2 hierarchy, and the systemd units that they stand for. Each is known by its
 * folder, which a service loses when it stops and gets again when it starts. */
#pragma once

#include "config/node.h"

/* The folder for a path in the file system, or one as in /proc/PID/cgroup. NULL on error, which it
 * is if there is no such cgroup now, unless it `may_come`. */
const char *cgroup_find(struct pool *pool, const struct node *path, bool may_come, GError **error);
/* Likewise for a unit. One that systemd knows need not be running. */
const char *cgroup_find_unit(struct pool *pool, const struct node *unit, bool may_come,
                             GError **error);
/* An array of pid_t: the processes in a cgroup and in those below it, other than pavcore's own. */
GArray *cgroup_list(struct pool *pool, const char *folder);
