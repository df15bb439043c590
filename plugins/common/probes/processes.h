/* Tells when a process of the target runs a program that has not been read yet. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/probes/file.h"

struct processes;

struct processes *processes_new(void);
void processes_free(struct processes *processes);

/* Returns whether no process before it ran the same files; false too if it has gone. */
bool processes_add(struct processes *processes, int32_t pid);
/* Follows a command that is about to start `executable`, which has been read. */
void processes_add_command(struct processes *processes, int32_t pid,
                           const struct probed_file *executable);
/* Makes every program count as new again. */
void processes_forget_programs(struct processes *processes);
/* Looks at a few of them, and returns one that has called exec, to be added again; or 0. */
int32_t processes_poll(struct processes *processes);
