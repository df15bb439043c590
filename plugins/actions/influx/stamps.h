/* Gives each point of a series a time of its own, because a database merges those that share one.
 * Points in time order never collide; one that comes late is checked against the last 65,536. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `step` is the nanoseconds by which times have to differ. */
struct stamps *stamps_new(int64_t step);
void stamps_free(struct stamps *stamps);
/* The named series' first free multiple of the step, from the one that `time` falls in. */
int64_t stamps_take(struct stamps *stamps, const char *name, size_t length, int64_t time);
