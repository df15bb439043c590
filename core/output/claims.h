/* Who writes which file, so that no output destroys another. */
#pragma once

#include "base/pool.h"

struct claims *claims_new(struct pool *pool);
/* Refuses a file that is claimed already, under any name, or that another user has planted.
 * `writer` is for messages, and is borrowed. `flags` are pav_output_flags. */
bool claims_add(struct claims *claims, const char *writer, const char *path, uint32_t flags,
                GError **error);
