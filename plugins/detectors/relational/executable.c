#include "executable.h"

#include <stdlib.h>

#include "common/probes/program.h"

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

uint32_t executable_routine_at(const struct executable *program, uint64_t address)
{
    const struct entry_point *entry = bsearch(
        &address, program->entries->data, program->entries->len, sizeof *entry, compare_address);
    return entry ? entry->routine : ROUTINE_NONE;
}

/* ---- Places ---------------------------------------------------------------------------------- */

char *executable_place_at(const struct executable *program, uint64_t address)
{
    const char *file;
    unsigned line;
    if (!binary_source_line(program->binary, address, &file, &line))
        return NULL;
    g_autofree char *name = g_path_get_basename(file);
    return g_strdup_printf("%s:%u", name, line);
}

char *executable_place_of(const struct executable *program, uint32_t routine)
{
    for (guint i = 0; i < program->entries->len; i++) {
        if (executable_entry(program, i)->routine == routine)
            return executable_place_at(program, executable_entry(program, i)->function->address);
    }
    return NULL;
}

char *executable_place_of_call(const struct executable *program, uint32_t caller, uint32_t callee)
{
    for (guint i = 0; i < program->entries->len; i++) {
        if (executable_entry(program, i)->routine != caller)
            continue;
        g_autoptr(GArray) sites =
            code_scan(program->binary, executable_entry(program, i)->function);
        for (guint j = 0; sites && j < sites->len; j++) {
            const struct site *site = &g_array_index(sites, struct site, j);
            bool calls = site->kind == SITE_CALL || site->kind == SITE_TAIL_CALL || site->leaves;
            if (calls && executable_routine_at(program, site->target) == callee)
                return executable_place_at(program, site->address);
        }
    }
    return executable_place_of(program, callee);
}

/* ---- Unwinding ------------------------------------------------------------------------------- */

/* Plain C can leave a stack, or come back to one, only through these. */
static bool switches_stacks(const struct executable *program)
{
    static const char *const switchers[] = {
        "*context",     "*setjmp*",       "*longjmp*", "sigaltstack", "backtrace",
        "pthread_exit", "pthread_cancel", "dlopen",    NULL,
    };
    g_autoptr(GPtrArray) imports = binary_imports(program->binary);
    for (guint i = 0; i < imports->len; i++) {
        if (name_matches_any(switchers, imports->pdata[i]))
            return true;
    }
    return false;
}

bool executable_may_unwind(const struct executable *program)
{
    /* A library may be called by anything, and a static program contains setjmp and its kin. */
    if (!binary_interpreter(program->binary) || switches_stacks(program))
        return true;
    struct program *linked = program_new(&(struct pav_run){.program = program->path}, false);
    bool unwinds = program_unwinds(linked);
    program_free(linked);
    return unwinds;
}
