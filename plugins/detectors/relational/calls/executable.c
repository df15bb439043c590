#include "executable.h"

#include <stdlib.h>

#include "common/symbols/binary-private.h"

/* The toolchain's own code says nothing of the program, and some of it is entered with no call. */
static bool can_be_probed(const struct function *function)
{
    static const char *const scaffolding[] = {
        "_start",        "_init",        "_fini",        "frame_dummy",  "*register_tm_clones",
        "__do_global_*", "__libc_csu_*", "__restore_rt", "__x86*thunk*", "_dl_relocate_static_pie",
        "_dl_runtime_*", NULL,
    };
    return function->size > 0 && !function->alias && !function->cold && !function->indirect &&
           !name_matches_any(scaffolding, function->symbol);
}

struct executable *executable_open(const char *path, struct routines *routines, GError **error)
{
    struct binary *binary = binary_open(path, NULL, error);
    if (!binary)
        return NULL;
    struct executable *program = g_new(struct executable, 1);
    program->binary = binary;
    program->path = g_canonicalize_filename(path, NULL);
    program->entries = g_array_new(FALSE, FALSE, sizeof(struct entry_point));

    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++) {
        if (!can_be_probed(&functions[i]))
            continue;
        g_autofree char *name = symbol_name(functions[i].symbol, false);
        struct entry_point entry = {&functions[i], routines_add(routines, name)};
        routines_at(routines, entry.routine)->built[BAD] = true;
        g_array_append_val(program->entries, entry);
    }
    return program;
}

void executable_free(struct executable *program)
{
    if (!program)
        return;
    g_array_unref(program->entries);
    binary_free(program->binary);
    g_free(program->path);
    g_free(program);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct function *function = ((const struct entry_point *)element)->function;
    if (address < function->address)
        return -1;
    return address - function->address >= function->size;
}

const struct entry_point *executable_entry_at(const struct executable *program, uint64_t address)
{
    return bsearch(&address, program->entries->data, program->entries->len,
                   sizeof(struct entry_point), compare_address);
}

uint32_t executable_routine_at(const struct executable *program, uint64_t address)
{
    const struct entry_point *entry = executable_entry_at(program, address);
    return entry ? entry->routine : ROUTINE_NONE;
}

/* ---- Places ---------------------------------------------------------------------------------- */

struct source_line executable_line_at(const struct executable *program, uint64_t address)
{
    struct source_line line;
    return binary_source_line(program->binary, address, &line.file, &line.number)
               ? line
               : (struct source_line){0};
}

struct source_line executable_line_of_call(const struct executable *program, uint64_t address)
{
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(struct scope));
    debug_scopes(program->binary, address, scopes);
    if (scopes->len == 0)
        return (struct source_line){0};
    const struct scope *outermost = &g_array_index(scopes, struct scope, scopes->len - 1);
    return (struct source_line){outermost->file, outermost->line};
}

struct source_line executable_line_of_tail_call(const struct executable *program, uint32_t caller,
                                                uint32_t callee)
{
    struct source_line found = {0};
    for (guint i = 0; i < program->entries->len; i++) {
        if (executable_entry(program, i)->routine != caller)
            continue;
        g_autoptr(GArray) sites =
            code_scan(program->binary, executable_entry(program, i)->function);
        for (guint j = 0; sites && j < sites->len; j++) {
            const struct site *site = &g_array_index(sites, struct site, j);
            if (!(site->kind == SITE_TAIL_CALL || site->leaves) ||
                executable_routine_at(program, site->target) != callee)
                continue;
            struct source_line line = executable_line_of_call(program, site->address);
            if (found.number > 0 && found.number != line.number)
                return (struct source_line){0};
            found = line;
        }
    }
    return found;
}
