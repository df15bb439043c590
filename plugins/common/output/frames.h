/* A call stack in words. */
#pragma once

#include "common/output/printout.h"

/* A line for each frame, innermost first, as the branches of a tree. `stack` may be NULL. After
 * `most` lines, one more counts the frames that are left. */
void frames_put_tree(struct printout *printout, const struct pav_frames *stack, const char *indent,
                     uint64_t most);
/* "write < flush_log (log.c:41) < main", to g_free; NULL if none was recorded. Not yet made safe
 * for a terminal. */
char *frames_join(const struct pav_frames *stack);
