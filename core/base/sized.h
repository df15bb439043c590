/* The ABI's structs that start with their size, and may be older or newer than ours. */
#pragma once

#include "base/pool.h"

/* Copies a struct that starts with its size into one of this release's size. */
void sized_copy(void *to, size_t size, const void *from);
/* Copies each element of a plugin's list in the same way. */
GPtrArray *sized_list(struct pool *pool, const void *list, size_t size);
