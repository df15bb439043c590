#include "base/sized.h"

void sized_copy(void *to, size_t size, const void *from)
{
    size_t known = MIN(size, *(const uint32_t *)from);
    memset(mempcpy(to, from, known), 0, size - known);
    *(uint32_t *)to = size;
}

GPtrArray *sized_list(struct pool *pool, const void *list, size_t size)
{
    GPtrArray *copies = pool_list(pool);
    for (const char *at = list; at && *(const uint32_t *)at; at += *(const uint32_t *)at) {
        void *copy = pool_alloc(pool, size);
        sized_copy(copy, size, at);
        g_ptr_array_add(copies, copy);
    }
    return copies;
}

/* The file, or the folder above it, that lets anyone replace the plugin; NULL if there is none. */
