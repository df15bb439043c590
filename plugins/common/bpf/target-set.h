/* The processes of the run's target, as a set that the kernel keeps up. It has no descriptor for a
 * thread, no race with those that are starting, and outlasts the exec of a setuid program.
 * pavcore and what it starts for itself are never in it. Pids here are of pavcore's namespace. */
#pragma once

#include <pavcore/plugin.h>

#include <glib.h>
#include <stdbool.h>

#include "target-map.h"

struct bpf_object;
struct target_set;

/* In `start`. A command joins at its exec, and a cgroup or the machine at once. Other processes
 * have to be added, or followed. */
struct target_set *target_set_new(struct pav_instance *self, GError **error);
/* Takes NULL. */
void target_set_free(struct target_set *set);

/* Adds running processes, with their descendants if the run asks for those. What they start from
 * now on joins by itself. It does nothing for a cgroup, whose members the kernel knows better. */
bool target_set_add(struct target_set *set, const int32_t *pids, size_t count, GError **error);
/* Adds all that host->next_process gives. Call it in `start`, and then now and then. */
bool target_set_follow(struct target_set *set, GError **error);
/* Also true for a member that has exited, until its pid is given out again. */
bool target_set_has(const struct target_set *set, int32_t pid);
/* A new array of int32_t: the processes that have joined since the last call, other than by a
 * member's fork or as the command. */
GArray *target_set_take_joined(struct target_set *set);
/* A descriptor that is readable from a join until the next target_set_take_joined. With `for_all`,
 * also from a member's fork or exec. */
int target_set_bell(struct target_set *set, bool for_all);

/* The array whose one value is a struct target_map, for a generated program. */
int target_set_fd(const struct target_set *set);
/* Gives the set to an object that includes target.bpf.h, before it is loaded. */
bool target_set_share(const struct target_set *set, struct bpf_object *object, GError **error);
/* A program for PERF_EVENT_IOC_SET_BPF, with which a software or hardware event of a whole CPU
 * samples only the target. */
int target_set_filter_fd(const struct target_set *set);
