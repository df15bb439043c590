/* From an address to its source line and its chain of inlined functions.
 *
 * libdw finds a unit only through .debug_aranges, which Clang leaves out, and a function only by
 * walking its whole unit. So both are indexed here, a unit's functions when it is first hit. */
#include <dwarf.h>
#include <string.h>

#include "common/parse/cursor.h"
#include "common/symbols/binary-private.h"
#include "common/symbols/go.h"
#include "common/symbols/ranges.h"
#include "common/symbols/split.h"

#define MAX_NESTING 256
#define MAX_DWARF_SIZE (UINT64_C(16) << 30)

/* One stretch of the code of a unit or a function. */
struct extent {
    struct range range;
    Dwarf_Die die;
};

struct debug {
    uint64_t size;
    struct dwarf_image own;
    struct dwarf_image shared;
    struct split *split; /* NULL until a skeleton is met. */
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
    split_free(debug->split);
    dwarf_image_close(&debug->own);
    dwarf_image_close(&debug->shared);
    g_free(debug);
}

static const struct elf_file *file_with_dwarf(struct binary *binary)
{
    bool has_own =
        binary_has_section(binary, ".debug_info") || binary_has_section(binary, ".zdebug_info");
    return !has_own && debug_file(binary) ? &binary->debug_file : &binary->file;
}

static GArray *list_sections(const struct elf_file *file, bool for_stacks)
{
    GArray *sections = dwarf_sections_list(file);
    for (guint i = sections->len; i-- > 0;) {
        const char *name = g_array_index(sections, struct dwarf_section, i).name;
        if (g_str_has_prefix(name, ".debug_mac") || g_str_has_prefix(name, ".debug_pub") ||
            g_str_equal(name, ".debug_names") || g_str_has_suffix(name, ".dwo") ||
            (for_stacks && g_str_has_prefix(name, ".debug_loc")))
            g_array_remove_index(sections, i);
    }
    return sections;
}

static struct dwarf_image load_image(struct debug *debug, const struct elf_file *file,
                                     bool for_stacks, uint64_t limit)
{
    GArray *sections = list_sections(file, for_stacks);
    debug->size += MIN(dwarf_sections_size(sections), limit + 1);
    if (debug->size > limit)
        g_array_set_size(sections, 0);
    return dwarf_image_open(sections, file->elf);
}

static void load(struct binary *binary, bool for_stacks, uint64_t limit)
{
    struct debug *debug = binary->debug = g_new0(struct debug, 1);
    debug->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    const struct elf_file *file = file_with_dwarf(binary);
    debug->own = load_image(debug, file, for_stacks, limit);
    if (debug->own.dwarf && debug_file_open_shared(binary, file->elf, debug->own.sections))
        debug->shared = load_image(debug, &binary->shared_file, for_stacks, limit);
    if (debug->shared.dwarf)
        dwarf_setalt(debug->own.dwarf, debug->shared.dwarf);
}

uint64_t debug_load_for_stacks(struct binary *binary, uint64_t limit)
{
    if (!binary->debug)
        load(binary, true, limit);
    return binary->debug->size;
}

Dwarf *debug_dwarf(struct binary *binary)
{
    if (!binary->debug)
        load(binary, false, MAX_DWARF_SIZE);
    return binary->debug->own.dwarf;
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

Dwarf_Die debug_full_unit(struct binary *binary, Dwarf_Die *unit)
{
    struct debug *debug = binary->debug;
    uint8_t type;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return *unit;
    if (!debug->split)
        debug->split = split_new(binary, &debug->own);
    Dwarf_Die full;
    return split_find_unit(debug->split, unit, &full) ? full : *unit;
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

static bool find_function(struct binary *binary, Dwarf_Die *unit, uint64_t address,
                          Dwarf_Die *function)
{
    struct debug *debug = binary->debug;
    GArray *extents = g_hash_table_lookup(debug->functions, unit->cu);
    if (!extents) {
        extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
        Dwarf_Die full = debug_full_unit(binary, unit);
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
    return find_unit(binary, address, &unit) && find_function(binary, &unit, address, function);
}

/* Older libdw does not follow DWARF 5's references into a shared file. */
static bool move_to_origin(Dwarf_Die *die)
{
    Dwarf_Attribute link;
    if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
        !dwarf_attr(die, DW_AT_specification, &link))
        return false;
    if (dwarf_whatform(&link) != DW_FORM_ref_sup4)
        return dwarf_formref_die(&link, die);
    return dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(link.cu)),
                        load_uint(link.valp, sizeof(uint32_t)), die);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    enum { LONGEST_CHAIN = 16 };
    Dwarf_Die origin = *die;
    Dwarf_Attribute attribute;
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        if (dwarf_attr(&origin, name, &attribute))
            return dwarf_formstring(&attribute);
        if (!move_to_origin(&origin))
            break;
    }
    return NULL;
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

/* `place` with the name and the definition of the function that it is in. */
static struct scope within(struct scope place, Dwarf_Die *unit, Dwarf_Die *function)
{
    place.symbol = symbol_of(function);
    Dwarf_Attribute attribute;
    Dwarf_Word line, file;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_line, &attribute), &line) != 0 ||
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &file) != 0)
        return place;
    /* After LTO or dwz, the number is that of another unit's table. */
    Dwarf_Die home = *unit;
    Dwarf_Files *files;
    if ((attribute.cu != function->cu &&
         !dwarf_cu_die(attribute.cu, &home, NULL, NULL, NULL, NULL, NULL, NULL)) ||
        dwarf_getsrcfiles(&home, &files, NULL) != 0)
        return place;
    place.folder = text_of(&home, DW_AT_comp_dir);
    place.definition_file = dwarf_filesrc(files, file, NULL, NULL);
    place.definition_line = (unsigned)line;
    return place;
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
    struct go_function go;
    if (go_function_at(binary, address, &go)) {
        go_scopes(go_table_of(binary), &go, address, scopes);
        return;
    }
    Dwarf_Die unit, die;
    if (!find_unit(binary, address, &unit))
        return;
    guint first = scopes->len;
    struct scope innermost = line_at(&unit, address);
    if (find_function(binary, &unit, address, &die)) {
        Dwarf_Die function = die;
        while (descend(&die, address)) {
            if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
                continue;
            struct scope caller = within(call_site_of(&unit, &die), &unit, &function);
            g_array_insert_val(scopes, first, caller);
            function = die;
        }
        innermost = within(innermost, &unit, &function);
    }
    g_array_insert_val(scopes, first, innermost);
}
