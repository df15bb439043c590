/* Keeps a window that was observed only in part from whoever could take it for a slump. */
#pragma once

#include "query/expression.h"

/* The condition that an input puts on an event's windows, or NULL for none. `limit` is the input's
 * test and `flags` are its pav_input_flags. */
const struct pav_expression *partial_condition(struct pool *pool, const struct pav_event *event,
                                               const struct pav_expression *subject,
                                               const struct pav_expression *limit, uint32_t flags);
