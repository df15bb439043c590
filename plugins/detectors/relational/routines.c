#include "routines.h"

#include <pavcore/helpers.h>

static void routine_free(void *data)
{
    struct routine *routine = data;
    g_free(routine->name);
    g_free(routine);
}

void routines_init(struct routines *routines)
{
    routines->all = g_ptr_array_new_with_free_func(routine_free);
    routines->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    routines_add(routines, "the program");
}

void routines_clear(struct routines *routines)
{
    g_clear_pointer(&routines->by_name, g_hash_table_unref);
    g_clear_pointer(&routines->all, g_ptr_array_unref);
}

uint32_t routines_add(struct routines *routines, const char *name)
{
    uint32_t number = routines_find(routines, name);
    if (number != ROUTINE_NONE)
        return number;

    struct routine *routine = g_new0(struct routine, 1);
    routine->name = g_strdup(name);
    number = routines_count(routines);
    g_ptr_array_add(routines->all, routine);
    g_hash_table_insert(routines->by_name, routine->name, GUINT_TO_POINTER(number));
    return number;
}

uint32_t routines_find(const struct routines *routines, const char *name)
{
    void *number;
    if (!g_hash_table_lookup_extended(routines->by_name, name, NULL, &number))
        return ROUTINE_NONE;
    return GPOINTER_TO_UINT(number);
}

bool name_matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && !pav_name_matches(*patterns, name))
        patterns++;
    return *patterns != NULL;
}
