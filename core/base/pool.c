#include "base/pool.h"

#include <stdalign.h>

struct pool_block {
    struct pool_block *older;
    GDestroyNotify destroy; /* If set, `data` holds a pointer to give it. */
    alignas(max_align_t) void *data[];
};

void *pool_alloc(struct pool *pool, size_t size)
{
    struct pool_block *block = g_malloc0(sizeof *block + size);
    block->older = pool->newest;
    pool->newest = block;
    pool->bytes += sizeof *block + size;
    return block->data;
}

void *pool_copy(struct pool *pool, const void *data, size_t size)
{
    void *copy = pool_alloc(pool, size + 1);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

const char *pool_text(struct pool *pool, const char *text)
{
    return text ? pool_copy(pool, text, strlen(text)) : NULL;
}

const char *const *pool_texts(struct pool *pool, const char *const *texts)
{
    if (!texts)
        return NULL;
    return pool_adopt(pool, g_strdupv((char **)texts), (GDestroyNotify)g_strfreev);
}

const char *pool_format(struct pool *pool, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = g_strdup_vprintf(format, values);
    va_end(values);
    return pool_adopt(pool, text, g_free);
}

struct pav_value pool_value(struct pool *pool, struct pav_value value)
{
    if (pav_is_string(&value))
        value.as.text = pool_copy(pool, value.as.text, value.length);
    return value;
}

void *pool_adopt(struct pool *pool, void *object, GDestroyNotify destroy)
{
    *pool_new(pool, void *, 1) = object;
    pool->newest->destroy = destroy;
    return object;
}

GPtrArray *pool_list(struct pool *pool)
{
    return pool_adopt(pool, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

GArray *pool_array(struct pool *pool, size_t element_size)
{
    return pool_adopt(pool, g_array_new(FALSE, TRUE, element_size), (GDestroyNotify)g_array_unref);
}

GHashTable *pool_table_by_name(struct pool *pool)
{
    return pool_adopt(pool, g_hash_table_new(g_str_hash, g_str_equal),
                      (GDestroyNotify)g_hash_table_unref);
}

static void clear_inner(void *pool)
{
    pool_clear(pool);
}

struct pool *pool_inner(struct pool *pool)
{
    return pool_adopt(pool, pool_new(pool, struct pool, 1), clear_inner);
}

void pool_clear(struct pool *pool)
{
    while (pool->newest) {
        struct pool_block *block = pool->newest;
        pool->newest = block->older;
        if (block->destroy)
            block->destroy(block->data[0]);
        g_free(block);
    }
    pool->bytes = 0;
}
