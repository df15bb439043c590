/* Shorthand for GLib's containers. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define array_of(type) g_array_new(FALSE, TRUE, sizeof(type))

/* Makes `element` point at each element in turn. The array must not grow meanwhile. */
#define FOR_ELEMENTS(type, element, array)                                                         \
    for (guint element##_index = 0, element##_more = 1;                                            \
         element##_more && element##_index < (array)->len; element##_index++)                      \
        for (__typeof__(type) *(element) =                                                         \
                 (element##_more = 0, &g_array_index(array, type, element##_index));               \
             !element##_more; element##_more = 1)

/* Likewise for a GPtrArray, which may grow. */
#define FOR_POINTERS(type, element, array)                                                         \
    for (guint element##_index = 0, element##_more = 1;                                            \
         element##_more && element##_index < (array)->len; element##_index++)                      \
        for (__typeof__(type) *(element) = (element##_more = 0, (array)->pdata[element##_index]);  \
             !element##_more; element##_more = 1)

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static inline uint32_t hash_add(uint32_t hash, uint64_t value)
{
    return (uint32_t)(((hash ^ value ^ value >> 29) + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* Two numbers as the key of a table. */
static inline void *pair_key(uint32_t first, uint32_t second)
{
    return GSIZE_TO_POINTER((uint64_t)first << 32 | second);
}

static inline guint pair_key_hash(const void *key)
{
    return hash_add(0, GPOINTER_TO_SIZE(key));
}

/* A table whose keys are pairs, or any other 64-bit numbers. */
static inline GHashTable *pair_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(pair_key_hash, NULL, NULL, free_value);
}

/* The value for a key, which is made of zeros if there is none. */
static inline void *table_ensure(GHashTable *table, const void *key, size_t size)
{
    void *value = g_hash_table_lookup(table, key);
    if (!value)
        g_hash_table_insert(table, (void *)key, value = g_malloc0(size));
    return value;
}

/* These two are for a table of doubles. */
static inline double *sum_at(GHashTable *table, const void *key)
{
    return table_ensure(table, key, sizeof(double));
}

static inline double sum_read(GHashTable *table, const void *key)
{
    const double *sum = g_hash_table_lookup(table, key);
    return sum ? *sum : 0;
}

/* A new array of the values, in no particular order. */
static inline GPtrArray *table_values(GHashTable *table)
{
    GPtrArray *values = g_ptr_array_sized_new(g_hash_table_size(table));
    GHashTableIter iterator;
    void *value;
    for (g_hash_table_iter_init(&iterator, table); g_hash_table_iter_next(&iterator, NULL, &value);)
        g_ptr_array_add(values, value);
    return values;
}
