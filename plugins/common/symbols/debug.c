/* From an address to its source line and its chain of inlined functions.
 *
 * libdw finds a unit only through .debug_aranges, which Clang leaves out, and a function only by
 * walking its whole unit. So both are indexed here, a unit's functions when it is first hit. */
#include <dwarf.h>
#include <string.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/ranges.h"

#define MAX_NESTING 256

/* One stretch of the code of a unit or a function. */
struct extent {
    struct range range;
    Dwarf_Die die;
};

struct debug {
    Dwarf *dwarf;
    Elf *shared_elf;
    Dwarf *shared;
    GPtrArray *inflated; /* Sections of either file. */
    GArray *units;
    GHashTable *functions; /* A unit's Dwarf_CU to the extents of its functions. */
};

void debug_free(struct debug *debug)
{
    if (!debug)
        return;
    if (debug->units)
        g_array_unref(debug->units);
    g_hash_table_unref(debug->functions);
    dwarf_end(debug->dwarf);
    dwarf_end(debug->shared);
    elf_end(debug->shared_elf);
    g_ptr_array_unref(debug->inflated);
    g_free(debug);
}

Dwarf *debug_dwarf(struct binary *binary)
{
    if (binary->debug)
        return binary->debug->dwarf;
    struct debug *debug = binary->debug = g_new0(struct debug, 1);
    debug->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    debug->inflated = g_ptr_array_new_with_free_func(g_free);

    Elf *separate = binary_has_section(binary, ".debug_info") ? NULL : debug_file(binary);
    debug->dwarf = inflate_dwarf(separate ? separate : binary->elf, debug->inflated);
    if (debug->dwarf)
        debug->shared_elf = debug_file_open_shared(binary, debug->dwarf);
    if (debug->shared_elf)
        debug->shared = inflate_dwarf(debug->shared_elf, debug->inflated);
    if (debug->shared)
        dwarf_setalt(debug->dwarf, debug->shared);
    return debug->dwarf;
}

static int add_extents(Dwarf_Die *die, void *extents)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        struct extent extent = {{start, end}, *die};
        /* Code that the linker dropped is left at address 0. */
        if (start && start < end)
            g_array_append_val(extents, extent);
    }
    return DWARF_CB_OK;
}

static bool find_unit(struct binary *binary, uint64_t address, Dwarf_Die *unit)
{
    Dwarf *dwarf = debug_dwarf(binary);
    if (!dwarf)
        return false;
    struct debug *debug = binary->debug;
    if (!debug->units) {
        debug->units = g_array_new(FALSE, FALSE, sizeof(struct extent));
        for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL) == 0;)
            add_extents(unit, debug->units);
        ranges_sort(debug->units);
    }
    const struct extent *extent = ranges_find(debug->units, address);
    if (extent)
        *unit = extent->die;
    return extent;
}

/* With -gsplit-dwarf, all but the lines of a unit is in a .dwo file. */
static Dwarf_Die full_unit(Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    return is_split ? split : *unit;
}

static void index_functions(Dwarf_Die *parent, GArray *extents, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        switch (dwarf_tag(&child)) {
        case DW_TAG_subprogram:
            add_extents(&child, extents);
            G_GNUC_FALLTHROUGH;
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
        case DW_TAG_lexical_block:
            index_functions(&child, extents, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

static bool find_function(struct debug *debug, Dwarf_Die *unit, uint64_t address,
                          Dwarf_Die *function)
{
    GArray *extents = g_hash_table_lookup(debug->functions, unit->cu);
    if (!extents) {
        extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
        Dwarf_Die full = full_unit(unit);
        index_functions(&full, extents, 0);
        ranges_sort(extents);
        g_hash_table_insert(debug->functions, unit->cu, extents);
    }
    const struct extent *extent = ranges_find(extents, address);
    if (extent)
        *function = extent->die;
    return extent;
}

bool debug_function(struct binary *binary, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die unit;
    return find_unit(binary, address, &unit) &&
           find_function(binary->debug, &unit, address, function);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The path as the compiler was given it. */
static const char *short_path(Dwarf_Die *unit, const char *path)
{
    const char *folder = text_of(unit, DW_AT_comp_dir);
    if (path && folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/')
        path += strlen(folder) + 1;
    return path && g_str_has_prefix(path, "./") ? path + 2 : path;
}

static struct scope line_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (!line || dwarf_lineno(line, &number) != 0)
        return (struct scope){0};
    return (struct scope){.file = short_path(unit, dwarf_linesrc(line, NULL, NULL)),
                          .line = (unsigned)number};
}

bool binary_source_line(struct binary *binary, uint64_t address, const char **file, unsigned *line)
{
    Dwarf_Die unit;
    struct scope scope = {0};
    if (find_unit(binary, address, &unit))
        scope = line_at(&unit, address);
    *file = scope.file;
    *line = scope.line;
    return scope.file;
}

static struct scope call_site_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    struct scope scope = {0};
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) == 0)
        scope.line = (unsigned)number;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        scope.file = short_path(unit, dwarf_filesrc(files, number, NULL, NULL));
    return scope;
}

/* A mangled name has the namespace and the class. In C, a linkage name is only an alias. */
static const char *symbol_of(Dwarf_Die *function)
{
    const char *linkage = text_of(function, DW_AT_linkage_name);
    bool mangled = linkage && (g_str_has_prefix(linkage, "_Z") || g_str_has_prefix(linkage, "_R"));
    return mangled ? linkage : text_of(function, DW_AT_name);
}

/* Moves to the block or inlined call directly within `scope` that covers the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    if (dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

void debug_scopes(struct binary *binary, uint64_t address, GArray *scopes)
{
    Dwarf_Die unit, die;
    if (!find_unit(binary, address, &unit))
        return;
    guint first = scopes->len;
    const char *symbol = NULL;
    if (find_function(binary->debug, &unit, address, &die)) {
        symbol = symbol_of(&die);
        while (descend(&die, address)) {
            if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
                continue;
            struct scope caller = call_site_of(&unit, &die);
            caller.symbol = symbol;
            g_array_insert_val(scopes, first, caller);
            symbol = symbol_of(&die);
        }
    }
    struct scope innermost = line_at(&unit, address);
    innermost.symbol = symbol;
    g_array_insert_val(scopes, first, innermost);
}
