/* Checks what the user wrote against a plugin's table of options. */
#pragma once

#include "config/node.h"

/* The option's values (struct pav_value), from `given` or, if that is NULL, from its default.
 * Returns NULL on error. */
GArray *option_read(struct pool *pool, const struct pav_option *option, const struct node *given,
                    GError **error);
/* The first value of a map's key, read as `option` says; absent if there is none. */
bool option_read_key(struct pool *pool, const struct pav_option *option, const struct node *map,
                     struct pav_value *value, GError **error);
/* NULL for a type that this release does not know. */
const char *option_type_name(uint32_t type);
