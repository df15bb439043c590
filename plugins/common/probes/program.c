#include "common/probes/program.h"

#include <elf.h>
#include <pavcore/helpers.h>
#include <stdio.h>

#include "common/probes/link-map.h"
#include "common/symbols/process.h"

#define LOADER_CACHE "/etc/ld.so.cache"
#define LOADER_CACHE_MAGIC "glibc-ld.so.cache1.1"
/* Debian's folders for another processor hold no match. */
#define DEFAULT_FOLDERS                                                                            \
    "/lib/x86_64-linux-gnu:/lib/aarch64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

static void part_free(gpointer data)
{
    struct part *part = data;
    if (part->function_names)
        g_ptr_array_unref(part->function_names);
    g_clear_pointer(&part->usdt_sites, g_array_unref);
    binary_free(part->binary);
    probed_file_unref(part->file);
    g_free(part->soname);
    g_free(part->name);
    g_free(part);
}

/* Returns the part for the file, new or not; NULL if it is no binary for this processor. */
static struct part *add_file(struct program *program, struct probed_file *file, const char *name,
                             GError **error)
{
    for (guint i = 0; i < program->parts->len; i++) {
        struct part *part = program->parts->pdata[i];
        if (file_is_same(&part->file->version, &file->version))
            return part;
    }
    g_autoptr(Binary) binary = binary_open(file->path, NULL, error);
    if (!binary)
        return NULL;
    if (!binary_arch(binary) || binary_arch(binary) != arch_native()) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s is not 64-bit x86 or Arm code for this machine", file->origin);
        return NULL;
    }
    if (program->has_unnamed)
        binary_include_unnamed(binary);
    g_auto(GStrv) sonames = binary_dynamic_strings(binary, DT_SONAME);
    struct part *part = g_new0(struct part, 1);
    part->name = g_path_get_basename(name);
    part->soname = g_strdup(sonames[0]);
    part->binary = g_steal_pointer(&binary);
    part->file = probed_file_ref(file);
    g_ptr_array_add(program->parts, part);
    return part;
}

static struct part *add_part(struct program *program, const char *path, const char *name,
                             GError **error)
{
    g_autoptr(ProbedFile) file = probed_file_new(path, path);
    return add_file(program, file, name, error);
}

/* "libc", "c" and "libc.so" all mean libc.so.6; "libpython3" means libpython3.11.so. */
static bool is_called(const char *file, const char *module)
{
    if (!file)
        return false;
    if (pav_name_matches(module, file))
        return true;
    size_t length = strlen(module);
    if (!g_str_has_prefix(file, module) && g_str_has_prefix(file, "lib"))
        file += strlen("lib");
    return g_str_has_prefix(file, module) &&
           (file[length] == '.' || (file[length] == '-' && g_ascii_isdigit(file[length + 1])));
}

/* ---- Libraries, where the loader will find them ---------------------------------------------- */

static struct part *search_folders(struct program *program, const char *folders,
                                   const struct part *origin, const char *name)
{
    g_autoptr(GString) expanded = g_string_new(folders);
    if (origin) {
        g_autofree char *folder = g_path_get_dirname(binary_path(origin->binary));
        g_string_replace(expanded, "${ORIGIN}", folder, 0);
        g_string_replace(expanded, "$ORIGIN", folder, 0);
    }
    g_auto(GStrv) list = g_strsplit(expanded->str, ":", 0);
    struct part *part = NULL;
    for (char **folder = list; *folder && !part; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        part = add_part(program, path, name, NULL);
    }
    return part;
}

static struct part *search_tag(struct program *program, const struct part *origin, int64_t tag,
                               const char *name)
{
    g_auto(GStrv) folders = binary_dynamic_strings(origin->binary, tag);
    return search_folders(program, folders[0], origin, name);
}

static struct part *search_cache(struct program *program, const char *name, bool exactly)
{
    enum { COUNT_OFFSET = 20, HEADER_SIZE = 48 };
    struct {
        uint32_t flags, name, path, unused;
        uint64_t hardware;
    } entry;
    g_autofree char *cache = NULL;
    gsize size;
    if (!g_file_get_contents(LOADER_CACHE, &cache, &size, NULL) || size < HEADER_SIZE ||
        !g_str_has_prefix(cache, LOADER_CACHE_MAGIC))
        return NULL;
    uint32_t count;
    memcpy(&count, cache + COUNT_OFFSET, sizeof count);

    struct part *part = NULL;
    for (size_t i = 0; i < MIN(count, (size - HEADER_SIZE) / sizeof entry) && !part; i++) {
        memcpy(&entry, cache + HEADER_SIZE + i * sizeof entry, sizeof entry);
        if (entry.name >= size || entry.path >= size || entry.hardware)
            continue;
        if (exactly ? g_str_equal(cache + entry.name, name) : is_called(cache + entry.name, name))
            part = add_part(program, cache + entry.path, cache + entry.name, NULL);
    }
    return part;
}

static void add_library(struct program *program, const struct part *user, const char *name)
{
    for (guint i = 0; i < program->parts->len; i++)
        if (g_strcmp0(((struct part *)program->parts->pdata[i])->soname, name) == 0)
            return;
    if (strchr(name, '/')) {
        add_part(program, name, name, NULL);
        return;
    }
    const struct part *executable = program->parts->pdata[0];
    if (!search_tag(program, user, DT_RPATH, name) &&
        !search_tag(program, executable, DT_RPATH, name) &&
        !search_folders(program, g_getenv("LD_LIBRARY_PATH"), executable, name) &&
        !search_tag(program, user, DT_RUNPATH, name) && !search_cache(program, name, true))
        search_folders(program, DEFAULT_FOLDERS, NULL, name);
}

static void add_libraries(struct program *program)
{
    const char *preload = g_getenv("LD_PRELOAD");
    g_auto(GStrv) preloaded = g_strsplit_set(preload ? preload : "", ": ", 0);
    for (char **name = preloaded; *name; name++)
        add_library(program, program->parts->pdata[0], *name);
    for (guint i = 0; i < program->parts->len; i++) {
        const struct part *part = program->parts->pdata[i];
        g_auto(GStrv) needed = binary_dynamic_strings(part->binary, DT_NEEDED);
        for (char **name = needed; *name; name++)
            add_library(program, part, *name);
    }
}

/* The program that runs a script, seeing through `env`; NULL if the file is no script. */
static char *interpreter_of(const char *path)
{
    char line[256] = "";
    FILE *file = fopen(path, "re");
    bool is_script = file && fgets(line, sizeof line, file) && g_str_has_prefix(line, "#!");
    if (file)
        fclose(file);
    g_auto(GStrv) words = NULL;
    if (!is_script || !g_shell_parse_argv(line + strlen("#!"), NULL, &words, NULL))
        return NULL;
    bool through_env = g_str_has_suffix(words[0], "/env") && words[1];
    return g_find_program_in_path(words[through_env]);
}

static void read_command(struct program *program, const char *path)
{
    g_autofree char *interpreter = interpreter_of(path);
    if (interpreter)
        path = interpreter;
    add_part(program, path, path, &program->error);
}

/* ---- A running process ----------------------------------------------------------------------- */

struct reading {
    struct program *program;
    int32_t pid;
    const char *only; /* The path to take, or NULL for all. */
    GArray *modules;  /* struct loaded_module */
};

static void take_mapping(void *context, const struct pav_mapping *mapping)
{
    const struct reading *reading = context;
    if (mapping->path[0] != '/' || (reading->only && !g_str_equal(mapping->path, reading->only)))
        return;
    g_autoptr(ProbedFile) file = probed_file_of_mapping(reading->pid, mapping);
    struct part *part = add_file(reading->program, file, file->origin, NULL);
    guint place = 0;
    for (; place < reading->modules->len; place++) {
        const struct loaded_module *module =
            &g_array_index(reading->modules, struct loaded_module, place);
        if (mapping->start >= module->base && mapping->start < module->dynamic_section)
            break;
    }
    if (part && part != reading->program->parts->pdata[0])
        part->search_order = place + 1;
}

static int compare_search_orders(const void *left, const void *right)
{
    guint a = (*(struct part *const *)left)->search_order;
    guint b = (*(struct part *const *)right)->search_order;
    return (a > b) - (a < b);
}

static void read_process(struct program *program, int32_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", process_live_thread(pid));
    g_autofree char *executable = g_file_read_link(link, NULL);
    g_autoptr(GArray) modules = link_map_read(pid);
    struct reading reading = {program, pid, executable, modules};
    process_each_mapping(pid, take_mapping, &reading);
    reading.only = NULL;
    process_each_mapping(pid, take_mapping, &reading);
    g_ptr_array_sort(program->parts, compare_search_orders);
    if (!program->parts->len)
        g_set_error(&program->error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "process %d has exited, or its files cannot be read", pid);
}

static struct program *start_program(void)
{
    struct program *program = g_new0(struct program, 1);
    program->parts = g_ptr_array_new_with_free_func(part_free);
    return program;
}

/* The loader may not have got to all libraries yet. Those of a container cannot be guessed. */
static struct program *complete(struct program *program)
{
    const struct part *executable = program->parts->len ? program->parts->pdata[0] : NULL;
    if (executable && !g_str_has_prefix(executable->file->origin, "/proc/"))
        add_libraries(program);
    program->n_linked = program->parts->len;
    return program;
}

struct program *program_of_process(int32_t pid)
{
    struct program *program = start_program();
    read_process(program, pid);
    return complete(program);
}

struct program *program_of_files(const GPtrArray *files)
{
    struct program *program = start_program();
    for (guint i = 0; i < files->len && !program->error; i++) {
        struct probed_file *file = files->pdata[i];
        add_file(program, file, file->origin, i == 0 ? &program->error : NULL);
    }
    return complete(program);
}

struct program *program_with_unnamed(const struct program *program)
{
    struct program *copy = start_program();
    copy->has_unnamed = true;
    copy->error = program->error ? g_error_copy(program->error) : NULL;
    for (guint i = 0; i < program->n_linked; i++) {
        const struct part *part = program->parts->pdata[i];
        add_file(copy, part->file, part->name, NULL);
    }
    copy->n_linked = copy->parts->len;
    return copy;
}

struct program *program_new(const struct pav_run *run)
{
    if (run->target == PAV_TARGET_PROCESS && run->pid)
        return program_of_process(run->pid);
    struct program *program = start_program();
    if (run->program)
        read_command(program, run->program);
    return complete(program);
}

void program_free(struct program *program)
{
    if (!program)
        return;
    g_clear_error(&program->error);
    g_ptr_array_unref(program->parts);
    g_free(program);
}

static struct part *add_unlinked(struct program *program, const char *module)
{
    if (strchr(module, '/'))
        return add_part(program, module, module, NULL);
    struct part *part = search_folders(program, g_getenv("LD_LIBRARY_PATH"), NULL, module);
    if (!part && !g_str_has_prefix(module, "lib"))
        part = search_folders(program, g_getenv("PATH"), NULL, module);
    return part ? part : search_cache(program, module, false);
}

/* A pinned file stands in for whatever has taken its place, however the path is spelled. */
static bool is_old_release_at(const struct probed_file *file, const char *module)
{
    if (file->pin < 0 || !strchr(module, '/'))
        return false;
    struct file_version named = file_version_at(module), successor = file_version_at(file->origin);
    return named.inode ? file_is_same(&named, &successor) : g_str_equal(file->origin, module);
}

static GPtrArray *select_parts(struct program *program, const char *module)
{
    GPtrArray *selected = g_ptr_array_new();
    for (guint i = 0; i < program->n_linked; i++) {
        struct part *part = program->parts->pdata[i];
        if (!module || is_called(part->name, module) || is_called(part->soname, module) ||
            is_old_release_at(part->file, module))
            g_ptr_array_add(selected, part);
    }
    struct part *unlinked = selected->len || !module ? NULL : add_unlinked(program, module);
    if (unlinked)
        g_ptr_array_add(selected, unlinked);
    return selected;
}

GPtrArray *program_parts(struct program *program, const char *module, const char *spelling,
                         GError **error)
{
    g_autoptr(GPtrArray) parts = select_parts(program, module);
    if (parts->len)
        return g_steal_pointer(&parts);
    g_autoptr(GString) text = g_string_new(NULL);
    if (module)
        g_string_printf(text, "found no program or library `%s`; give the path of an ELF binary",
                        module);
    else
        g_string_printf(text, "%s; say which file is meant: %s",
                        program->error ? program->error->message
                                       : "there is no one program to search",
                        spelling);
    for (guint i = 0; i < program->n_linked; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : ", or one of ",
                               ((struct part *)program->parts->pdata[i])->name);
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, text->str);
    return NULL;
}

const GArray *part_usdt_sites(struct part *part)
{
    if (!part->usdt_sites) {
        struct section notes = binary_section(part->binary, ".note.stapsdt");
        uint64_t base = binary_section(part->binary, ".stapsdt.base").address;
        part->usdt_sites = usdt_read_notes(notes.bytes, notes.size, base);
    }
    return part->usdt_sites;
}
