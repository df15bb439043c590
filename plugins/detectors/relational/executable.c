#include "executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

/* The toolchain's own code says nothing of the program, and some of it is entered with no call. */
static bool can_be_probed(const struct function *function)
{
    static const char *const scaffolding[] = {
        "_start",          "_init",        "_fini",        "frame_dummy", "*register_tm_clones",
        "__do_global_*",   "__libc_csu_*", "__restore_rt", "__x86*thunk*", "_dl_relocate_static_pie",
        "_dl_runtime_*",   NULL,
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
    const struct entry_point *entry = bsearch(&address, program->entries->data,
                                              program->entries->len, sizeof *entry, compare_address);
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
        g_autoptr(GArray) sites = code_scan(program->binary, executable_entry(program, i)->function);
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

/* Nothing is known of a library but the C library, so any other one counts. */
static bool needs_other_library(Elf *elf, Elf_Data *data, size_t strings)
{
    static const char *const harmless[] = {
        "libc.so*", "libm.so*", "libpthread.so*", "libdl.so*", "librt.so*", "ld-linux*", NULL,
    };
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, strings, entry.d_un.d_val) : NULL;
        if (entry.d_tag == DT_SONAME || (name && !name_matches_any(harmless, name)))
            return true;
    }
    return false;
}

static bool names_unwinder(Elf *elf, Elf_Data *data, size_t strings)
{
    static const char *const unwinders[] = {
        "_Unwind_*", "__cxa_throw*", "*personality*", "*context",  "*setjmp*", "*longjmp*",
        "backtrace", "pthread_cancel", "pthread_exit", "sigaltstack", "dlopen",  "runtime.*",
        NULL,
    };
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        if (name && name_matches_any(unwinders, name))
            return true;
    }
    return false;
}

static bool sections_suggest_unwinding(Elf *elf)
{
    bool is_dynamic = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data = elf_getdata(section, NULL);
        if (!data || !gelf_getshdr(section, &header))
            continue;
        is_dynamic |= header.sh_type == SHT_GNU_verneed;
        if ((header.sh_type == SHT_DYNAMIC && needs_other_library(elf, data, header.sh_link)) ||
            (header.sh_type == SHT_DYNSYM && names_unwinder(elf, data, header.sh_link)))
            return true;
    }
    /* A static program contains setjmp and its kin, which must not have return probes. */
    return !is_dynamic;
}

/* An unwinder may also have been linked in, as by -static-libstdc++. */
static bool contains_unwinder(const struct executable *program)
{
    static const char *const parts[] = {"_Unwind_*", "*personality*", "runtime.*", NULL};
    for (guint i = 0; i < program->entries->len; i++) {
        if (name_matches_any(parts, executable_entry(program, i)->function->symbol))
            return true;
    }
    return false;
}

bool executable_may_unwind(const struct executable *program)
{
    int fd = open(program->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool may = !elf || sections_suggest_unwinding(elf) || contains_unwinder(program);
    elf_end(elf);
    close(fd);
    return may;
}
