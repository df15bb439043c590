#include "common/symbols/inlined.h"

#include <dwarf.h>

#include "common/symbols/binary-private.h"

#define MAX_NESTING 256
/* How many entries of other units are read, which takes about a tenth of a second. */
#define MAX_FOREIGN_ENTRIES 500000

struct census {
    GHashTable *counts; /* By identity_of, for the functions that are asked about. */
    GHashTable *names;  /* Their plain names, which rule out most calls cheaply. */
    int64_t budget;
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Each unit describes a function from a header anew, so its source tells which it is. */
static char *identity_of(Dwarf_Die *die)
{
    const char *linkage = text_of(die, DW_AT_linkage_name);
    int line = 0;
    dwarf_decl_line(die, &line);
    return g_strdup_printf("%s:%d", linkage ? linkage : text_of(die, DW_AT_name), line);
}

/* GCC may split a function and put it together again, which shows as a call on its first line. */
static bool is_rejoined_piece(Dwarf_Die *call, Dwarf_Die *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word call_line;
    int line;
    return g_strcmp0(text_of(call, DW_AT_name), text_of(caller, DW_AT_name)) == 0 &&
           dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &call_line) == 0 &&
           dwarf_decl_line(call, &line) == 0 && call_line == (Dwarf_Word)line;
}

static void count_call(struct census *census, Dwarf_Die *call, Dwarf_Die *caller)
{
    const char *name = text_of(call, DW_AT_name);
    if (!name || !g_hash_table_contains(census->names, name) || is_rejoined_piece(call, caller))
        return;
    g_autofree char *identity = identity_of(call);
    guint *count = g_hash_table_lookup(census->counts, identity);
    if (count)
        ++*count;
}

static void walk(struct census *census, Dwarf_Die *parent, Dwarf_Die *caller, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine)
            count_call(census, &child, caller);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram)
            walk(census, &child, &child, depth + 1);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module)
            walk(census, &child, caller, depth + 1);
    } while (--census->budget > 0 && dwarf_siblingof(&child, &child) == 0);
}

static void walk_unit(struct census *census, Dwarf_Die *unit, GHashTable *walked)
{
    if (unit->addr && g_hash_table_add(walked, unit->cu))
        walk(census, unit, unit, 0);
}

static void walk_units(struct census *census, struct binary *binary, GArray *dies)
{
    g_autoptr(GHashTable) walked = g_hash_table_new(NULL, NULL);
    Dwarf_Die unit;
    census->budget = INT64_MAX;
    for (guint i = 0; i < dies->len; i++) {
        Dwarf_Die *die = &g_array_index(dies, Dwarf_Die, i);
        if (die->addr && dwarf_diecu(die, &unit, NULL, NULL))
            walk_unit(census, &unit, walked);
    }
    census->budget = MAX_FOREIGN_ENTRIES;
    for (Dwarf_CU *cu = NULL;
         census->budget > 0 &&
         dwarf_get_units(debug_dwarf(binary), cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Die full = debug_full_unit(binary, &unit);
        walk_unit(census, &full, walked);
    }
}

GArray *binary_count_inlined(struct binary *binary, const GPtrArray *functions)
{
    g_autoptr(GHashTable) by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) dies = g_array_new(FALSE, TRUE, sizeof(Dwarf_Die));
    g_array_set_size(dies, functions->len);
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        Dwarf_Die die;
        if (!debug_function(binary, function->address, &die) || !text_of(&die, DW_AT_name))
            continue;
        g_array_index(dies, Dwarf_Die, i) = die;
        g_hash_table_add(names, (gpointer)text_of(&die, DW_AT_name));
        g_hash_table_insert(by_identity, identity_of(&die), g_new0(guint, 1));
    }
    if (g_hash_table_size(names) > 0)
        walk_units(&(struct census){by_identity, names}, binary, dies);

    GArray *counts = g_array_new(FALSE, TRUE, sizeof(guint));
    g_array_set_size(counts, functions->len);
    for (guint i = 0; i < functions->len; i++) {
        Dwarf_Die *die = &g_array_index(dies, Dwarf_Die, i);
        g_autofree char *identity = die->addr ? identity_of(die) : NULL;
        if (identity)
            g_array_index(counts, guint, i) = *(guint *)g_hash_table_lookup(by_identity, identity);
    }
    return counts;
}
