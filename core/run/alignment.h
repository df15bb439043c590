/* Puts recordings from different clocks on one axis, by the time of day that each knows. */
#pragma once

#include "graph/graph.h"

/* With the stream's lock held: what to add to the source's times. The first call waits until all
 * recordings have said where they start. */
int64_t alignment_shift(struct source *source);
/* Warns of each recording that has no time in common with another. */
void alignment_check(const struct graph *graph);

static inline int64_t time_shifted(int64_t time, int64_t shift)
{
    int64_t sum;
    return __builtin_add_overflow(time, shift, &sum) || time == INT64_MAX ? time : sum;
}
