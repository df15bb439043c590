/* The latest values of an input, for each group, for the actions that show what led to a finding.
 */
#pragma once

#include "graph/graph.h"

void history_add(struct input *input, uint32_t group, struct pav_point point);
void history_forget(struct input *input, uint32_t group);
/* Oldest first. */
const struct pav_point *history_copy(const struct input *input, uint32_t group, struct pool *pool,
                                     uint64_t *count);
