/* Numbers the keys of a detector's `by`, so that its state can be an array. */
#pragma once

#include "graph/graph.h"
#include "query/expression.h"

void groups_read_keys(const struct binding *binding, const struct row_context *context,
                      struct pav_value keys[PAV_MAX_KEYS]);
/* If all numbers are taken, the key that has been idle longest is forgotten: by the detector, or
 * else by the history. */
uint32_t groups_number(const struct binding *binding, const struct pav_value *keys,
                       bool for_history);
/* One key as it is, or several as one text, which is in `pool`. */
struct pav_value groups_label(struct pool *pool, const struct binding *binding,
                              const struct pav_value *keys);

const struct pav_value *host_group_key(struct pav_instance *self, uint32_t group);
