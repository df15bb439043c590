/* An event that matches several of an action's inputs arrives once through each. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>
#include <stdbool.h>

/* Whether the row came through the first input that delivered its event. `seen` is a table from
 * g_hash_table_new(NULL, NULL). */
static inline bool row_is_from_first_input(GHashTable *seen, const struct pav_row *row)
{
    void *first = NULL;
    if (g_hash_table_lookup_extended(seen, row->event, NULL, &first))
        return GPOINTER_TO_UINT(first) == row->input;
    g_hash_table_insert(seen, (void *)row->event, GUINT_TO_POINTER(row->input));
    return true;
}
