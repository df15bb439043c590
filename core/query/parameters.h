/* What stands between the parentheses after a function, a detector or an action. */
#pragma once

#include "config/node.h"
#include "query/span.h"

/* Adds each key=value to the map `options`; a key that is repeated gives a list. The others go to
 * `plain` as they were typed, or are refused if that is NULL. */
bool parameters_parse(struct pool *pool, struct span list, GPtrArray *plain, struct node *options,
                      GError **error);
