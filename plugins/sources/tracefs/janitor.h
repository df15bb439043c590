/* A process that removes the instance if pavcore is killed.
 *
 * Nothing in tracefs is held by a descriptor, so its events would go on slowing the target, and its
 * probes every process that runs their files. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct janitor;

/* Returns once it is beyond the reach of signals to pavcore's group, session or name. */
struct janitor *janitor_start(const char *instance_path, GError **error);
/* Whether it has left pavcore's cgroup too, or that is one that cannot be killed as a whole. */
bool janitor_has_left_cgroup(const struct janitor *janitor);
/* Takes NULL. */
void janitor_dismiss(struct janitor *janitor);
