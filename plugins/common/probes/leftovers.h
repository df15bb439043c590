/* Probes and tracefs instances outlive a process that is killed. Each is therefore named after its
 * owner, so that a later run can tell that it is abandoned. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A new string, "pavcore_PID_START", with which such a name has to begin. */
char *leftovers_owner(void);
/* Whether what the process owns is still its own. */
bool leftovers_owner_runs(int pid);
/* Removes the instances and probes of runs that have ended, if tracefs is at hand. */
void leftovers_sweep(void);

/* Writes one command to uprobe_events. Sets errno on failure. */
bool uprobe_command(const char *tracefs, const char *command);
