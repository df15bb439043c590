#include "source-map.h"

#include <dwarf.h>
#include <string.h>

#include "common/symbols/binary-private.h"

#define MAX_NESTING 256
#define MAX_TEXT_LINES 10000

/* A function of the source, as a DIE describes it. */
struct definition {
    uint32_t function;
    struct source_line first;
    bool is_foreign;
    int32_t last_offset; /* The greatest so far. */
};

/* A function, or one inlined call of it. */
struct instance {
    struct definition *definition;
    uint32_t caller;
    uint32_t depth;
    bool has_own_code;
    bool is_pinned; /* It stands for foreign code, all of which gets the line of the call. */
    unsigned line;  /* The last that was seen. */
    unsigned column;
};

struct source_map {
    struct binary *binary;
    struct locations *locations;
    GHashTable *definitions; /* By the address of the DIE. */
    GHashTable *paths;       /* From libdw's to absolute ones. */
};

/* The state of source_map_locate. */
struct painter {
    struct source_map *map;
    Dwarf_Die unit;
    const struct source_point *points;
    size_t n_points;
    guint *instance_of; /* For each point. */
    GArray *instances;
    GArray *marks;
};

/* ---- Names ----------------------------------------------------------------------------------- */

char *source_function_name(const char *symbol)
{
    g_autofree char *demangled = symbol_name(symbol, false);
    g_autoptr(GString) name = g_string_new(demangled);
    g_string_replace(name, "(anonymous namespace)::", "", 0);
    return name_without_type_arguments(name->str);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

/* Follows one kind of reference as far as it goes. */
static Dwarf_Die follow(Dwarf_Die die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < MAX_NESTING && dwarf_formref_die(dwarf_attr(&die, name, &attribute), &next);
         i++)
        die = next;
    return die;
}

/* Appends the namespaces and classes around a DIE. Children lie between their parent and its next
 * sibling, so the way down needs no search. */
static void put_qualifiers(GString *name, Dwarf_Die *die)
{
    Dwarf_Die scope, child, next;
    if (!dwarf_diecu(die, &scope, NULL, NULL) || dwarf_srclang(&scope) == DW_LANG_C11 ||
        dwarf_srclang(&scope) == DW_LANG_C99)
        return;
    while (dwarf_child(&scope, &child) == 0) {
        while (dwarf_siblingof(&child, &next) == 0 && next.addr <= die->addr)
            child = next;
        if (child.addr >= die->addr)
            return;
        scope = child;
        if (dwarf_diename(&scope))
            g_string_append_printf(name, "%s::", dwarf_diename(&scope));
    }
}

/* In C, a linkage name is only an alias. In C++, GCC gives none to what is local to a file. */
static char *name_of(Dwarf_Die *die)
{
    const char *linkage = text_of(die, DW_AT_linkage_name);
    if (linkage && (g_str_has_prefix(linkage, "_Z") || g_str_has_prefix(linkage, "_R")))
        return source_function_name(linkage);
    const char *plain = text_of(die, DW_AT_name);
    Dwarf_Die declaration = follow(*die, DW_AT_specification);
    g_autoptr(GString) name = g_string_new(NULL);
    put_qualifiers(name, &declaration);
    g_string_append(name, plain ? plain : "?");
    return name_without_type_arguments(name->str);
}

static const char *absolute_path(struct source_map *map, Dwarf_Die *unit, const char *path)
{
    if (!path)
        return NULL;
    const char *known = g_hash_table_lookup(map->paths, path);
    if (known)
        return known;
    const char *folder = text_of(unit, DW_AT_comp_dir);
    g_autofree char *base = g_canonicalize_filename(folder ? folder : ".", NULL);
    g_autofree char *absolute = g_canonicalize_filename(path, base);
    known = locations_file(map->locations, absolute);
    g_hash_table_insert(map->paths, (char *)path, (char *)known);
    return known;
}

/* dwarf_decl_file takes file 0 for none, but from DWARF 5 on it is the unit's own. */
static const char *file_of(struct source_map *map, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return absolute_path(map, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

static struct definition *define(struct source_map *map, Dwarf_Die *concrete)
{
    Dwarf_Die die = follow(*concrete, DW_AT_abstract_origin);
    struct definition *definition = table_ensure(map->definitions, die.addr, sizeof *definition);
    if (definition->function != ROUTINE_ROOT)
        return definition;
    g_autofree char *name = name_of(&die);
    definition->function = routines_add(map->locations->routines, name);
    definition->first =
        (struct source_line){file_of(map, &die, DW_AT_decl_file), number_of(&die, DW_AT_decl_line)};
    definition->is_foreign = source_is_foreign(definition->first.file);
    return definition;
}

/* ---- Instances ------------------------------------------------------------------------------- */

static struct instance *instance_at(const struct painter *painter, guint index)
{
    return &g_array_index(painter->instances, struct instance, index);
}

/* A line that is not the function's own, as happens with optimised code, repeats the last one. */
static void move_to(struct instance *instance, const char *file, unsigned line, unsigned column)
{
    struct source_line *first = &instance->definition->first;
    if (instance->is_pinned || line == 0)
        return;
    /* GCC gives the call operator of a lambda no place. */
    if (first->number == 0)
        *first = (struct source_line){file, line};
    if (file == first->file && line >= first->number) {
        instance->line = line;
        instance->column = column;
    }
}

static uint32_t locate(const struct painter *painter, const struct instance *instance)
{
    struct definition *definition = instance->definition;
    unsigned line = MAX(instance->line, definition->first.number);
    struct location location = {instance->caller, definition->function,
                                (int32_t)(line - definition->first.number),
                                .line = {definition->first.file, line}};
    definition->last_offset = MAX(definition->last_offset, location.offset);
    if (painter->marks)
        g_array_append_vals(painter->marks,
                            &(struct mark){location.function, location.offset, instance->column},
                            1);
    return locations_add(painter->map->locations, location);
}

static size_t first_point_from(const struct painter *painter, uint64_t address)
{
    size_t low = 0;
    for (size_t high = painter->n_points; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (painter->points[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gives the points of a DIE to an instance, and says whether it has any. */
static bool paint(const struct painter *painter, Dwarf_Die *die, guint instance)
{
    bool has_points = false;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        for (size_t i = first_point_from(painter, start);
             i < painter->n_points && painter->points[i].address < end; i++) {
            painter->instance_of[i] = instance;
            has_points = true;
        }
    }
    return has_points;
}

static struct instance inline_call(const struct painter *painter, Dwarf_Die *call,
                                   struct instance caller)
{
    move_to(&caller, file_of(painter->map, call, DW_AT_call_file), number_of(call, DW_AT_call_line),
            number_of(call, DW_AT_call_column));
    struct definition *definition = define(painter->map, call);
    if (definition->is_foreign || caller.depth + 1 == MAX_INLINING) {
        caller.is_pinned = true;
        return caller;
    }
    return (struct instance){definition, locate(painter, &caller), caller.depth + 1, true};
}

static void paint_inlined(const struct painter *painter, Dwarf_Die *parent, guint instance,
                          unsigned nesting)
{
    Dwarf_Die child;
    if (nesting == MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        guint next = painter->instances->len;
        if (tag == DW_TAG_lexical_block) {
            paint_inlined(painter, &child, instance, nesting + 1);
        } else if (tag == DW_TAG_inlined_subroutine && paint(painter, &child, next)) {
            struct instance callee = inline_call(painter, &child, *instance_at(painter, instance));
            g_array_append_val(painter->instances, callee);
            paint_inlined(painter, &child, next, nesting + 1);
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void locate_point(struct painter *painter, struct instance *instance,
                         struct source_point *point)
{
    Dwarf_Line *row = dwarf_getsrc_die(&painter->unit, point->address);
    int line, column;
    if (row && dwarf_lineno(row, &line) == 0 && dwarf_linecol(row, &column) == 0)
        move_to(instance,
                absolute_path(painter->map, &painter->unit, dwarf_linesrc(row, NULL, NULL)), line,
                column);
    point->location = locate(painter, instance);
    point->is_foreign = !instance->has_own_code;
}

bool source_map_locate(struct source_map *map, const struct function *function,
                       struct source_point *points, size_t n_points, GArray *marks)
{
    struct painter painter = {map, .points = points, .n_points = n_points, .marks = marks};
    Dwarf_Die die;
    if (!debug_function(map->binary, function->address, &die) ||
        !dwarf_diecu(&die, &painter.unit, NULL, NULL)) {
        g_autofree char *name =
            function->is_go ? g_strdup(function->symbol) : source_function_name(function->symbol);
        struct location whole = {.function = routines_add(map->locations->routines, name)};
        for (size_t i = 0; i < n_points; i++)
            points[i].location = locations_add(map->locations, whole);
        return false;
    }

    g_autofree guint *instance_of = g_new0(guint, n_points);
    g_autoptr(GArray) instances = array_of(struct instance);
    painter.instance_of = instance_of;
    painter.instances = instances;
    struct instance host = {define(map, &die)};
    host.has_own_code = !host.definition->is_foreign;
    g_array_append_val(instances, host);
    paint_inlined(&painter, &die, 0, 0);
    for (size_t i = 0; i < n_points; i++)
        locate_point(&painter, instance_at(&painter, instance_of[i]), &points[i]);
    return true;
}

/* ---- Texts ----------------------------------------------------------------------------------- */

static uint32_t hash_line(const char *line)
{
    uint32_t hash = 0;
    for (; *line; line++) {
        if (!g_ascii_isspace(*line))
            hash = hash_add(hash, (uint8_t)*line);
    }
    return hash;
}

/* The longest definition of each function; NULL for a name that several functions have. */
static GHashTable *choose_definitions(const struct source_map *map)
{
    GHashTable *chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) definitions = table_values(map->definitions);
    FOR_POINTERS (struct definition, definition, definitions) {
        void *key = GUINT_TO_POINTER(definition->function);
        const struct definition *rival = g_hash_table_lookup(chosen, key);
        if (rival && (rival->first.file != definition->first.file ||
                      rival->first.number != definition->first.number))
            g_hash_table_insert(chosen, key, NULL);
        else if (rival ? definition->last_offset > rival->last_offset
                       : !g_hash_table_contains(chosen, key))
            g_hash_table_insert(chosen, key, definition);
    }
    return chosen;
}

void source_map_hash_texts(const struct source_map *map, struct recording *recording)
{
    g_autoptr(GHashTable) texts = source_texts_new();
    g_autoptr(GHashTable) chosen = choose_definitions(map);
    g_autoptr(GPtrArray) definitions = table_values(chosen);
    gint64 built = file_modified(binary_path(map->binary));
    FOR_POINTERS (const struct definition, definition, definitions) {
        if (!definition || definition->is_foreign || definition->first.number == 0 ||
            definition->last_offset >= MAX_TEXT_LINES)
            continue;
        const struct source_text *text = source_texts_get(texts, definition->first.file);
        uint64_t last = (uint64_t)definition->first.number + definition->last_offset;
        if (!text || text->modified > built || last > text->n_lines)
            continue;
        GArray *hashes = array_of(uint32_t);
        for (unsigned line = definition->first.number; line <= last; line++)
            g_array_append_vals(hashes, &(uint32_t){hash_line(text->lines[line - 1])}, 1);
        g_hash_table_insert(recording->texts, GUINT_TO_POINTER(definition->function), hashes);
    }
}

struct source_map *source_map_new(struct binary *binary, struct locations *locations)
{
    struct source_map *map = g_new(struct source_map, 1);
    *map = (struct source_map){binary, locations, pair_table_new(g_free), pair_table_new(NULL)};
    return map;
}

void source_map_free(struct source_map *map)
{
    if (!map)
        return;
    g_hash_table_unref(map->definitions);
    g_hash_table_unref(map->paths);
    g_free(map);
}
