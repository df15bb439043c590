/* tracefs gives user stacks, but not the mappings that give them meaning, and a short-lived command
 * is gone before /proc can be read. A perf event that counts nothing reports them. */
#pragma once

#include "common/ftrace/ftrace.h"

/* Adds a lane for each CPU, and returns them in a new array; NULL if perf events cannot be had. */
GPtrArray *mappings_follow(struct ftrace *ftrace, int32_t pid);
