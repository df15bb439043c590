#include "locations.h"

static guint location_hash(const void *key)
{
    const struct location *location = key;
    return hash_add(hash_add(location->caller, location->function), location->line.number);
}

static gboolean location_equal(const void *a, const void *b)
{
    const struct location *left = a;
    const struct location *right = b;
    return left->caller == right->caller && left->function == right->function &&
           left->offset == right->offset && left->line.file == right->line.file &&
           left->line.number == right->line.number;
}

void locations_init(struct locations *locations, struct routines *routines)
{
    *locations = (struct locations){routines, g_ptr_array_new_with_free_func(g_free),
                                    g_hash_table_new(location_hash, location_equal),
                                    g_string_chunk_new(1 << 12)};
    g_ptr_array_add(locations->all, g_new0(struct location, 1));
}

void locations_clear(struct locations *locations)
{
    g_hash_table_unref(locations->numbers);
    g_ptr_array_unref(locations->all);
    g_string_chunk_free(locations->files);
}

const char *locations_file(struct locations *locations, const char *path)
{
    return path ? g_string_chunk_insert_const(locations->files, path) : NULL;
}

uint32_t locations_add(struct locations *locations, struct location location)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(locations->numbers, &location));
    if (number != LOCATION_NONE)
        return number;
    location.depth = location.caller ? locations_at(locations, location.caller)->depth + 1 : 0;
    struct location *copy = g_memdup2(&location, sizeof location);
    number = locations->all->len;
    g_ptr_array_add(locations->all, copy);
    g_hash_table_insert(locations->numbers, copy, GUINT_TO_POINTER(number));
    return number;
}

uint32_t locations_at_depth(const struct locations *locations, uint32_t number, uint32_t depth)
{
    while (locations_at(locations, number)->depth > depth)
        number = locations_at(locations, number)->caller;
    return number;
}
