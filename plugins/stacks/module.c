/* Finds the file behind a mapping, and makes sure that it is the one that ran. */
#include "stacks/module.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/symbols/debuginfod.h"
#include "common/symbols/process.h"
#include "stacks/image.h"
#include "stacks/memory-copy.h"
#include "stacks/resolver.h"

#define MAX_PIDS_TRIED 1024

struct module *module_new(int32_t pid, const struct pav_mapping *mapping, int64_t mapped_at)
{
    struct module *module = g_new0(struct module, 1);
    module->path = mapped_path(mapping->path);
    module->name = g_str_has_prefix(module->path, "//anon") ? g_strdup("[anon]")
                                                            : g_path_get_basename(module->path);
    module->build_id = build_id_text(mapping->build_id, mapping->build_id_size);
    module->is_file = mapped_path_is_file(module->path);
    module->inode = mapping->inode;
    module->generation = mapping->generation;
    module->pid = pid;
    module->mapped_at = mapped_at;
    module->fd = -1;
    return module;
}

void module_close(struct module *module)
{
    if (module->state == MODULE_LOADED) {
        image_close(module->image);
        module->state = MODULE_UNREAD;
    }
    int fd = atomic_exchange(&module->fd, -1);
    if (fd >= 0)
        close(fd);
}

void module_free(struct module *module)
{
    module_close(module);
    image_free(module->image);
    g_clear_pointer(&module->notes, g_string_chunk_free);
    g_clear_pointer(&module->tried, g_hash_table_unref);
    g_free(module->key);
    g_free(module->build_id);
    g_free(module->name);
    g_free(module->path);
    g_free(module);
}

bool module_keep_fd(struct module *module, int fd)
{
    bool had_none = atomic_compare_exchange_strong(&module->fd, &(int){-1}, fd);
    if (!had_none)
        close(fd);
    return had_none;
}

struct pav_mapping region_mapping(const struct region *region)
{
    return (struct pav_mapping){
        .size = sizeof(struct pav_mapping),
        .start = region->start,
        .length = region->end - region->start,
        .offset = region->offset,
        .path = region->module->path,
        .inode = region->module->inode,
        .generation = region->module->generation,
    };
}

uint64_t module_weight(const struct module *module)
{
    return file_stamp(module->fd).size +
           (module->state == MODULE_LOADED ? image_dwarf_size(module->image) : 0);
}

/* Takes over `text`. */
static void set_problem(struct module *module, char *text)
{
    if (!module->notes)
        module->notes = g_string_chunk_new(strlen(text) + 1);
    module->problem = g_string_chunk_insert_const(module->notes, text);
    g_free(text);
}

static bool refuse_other_file(GError **error, const char *path, const char *reason)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is not the file that ran (%s)", path,
                reason);
    return false;
}

/* Old recordings pad every id to twenty bytes. */
static bool same_build_id(const char *expected, const char *actual)
{
    if (!actual || !g_str_has_prefix(expected, actual))
        return false;
    const char *padding = expected + strlen(actual);
    return padding[strspn(padding, "0")] == '\0';
}

/* Reads the image from `fd`, provided that it has the build id, if one is given. */
static bool read_image(struct module *module, int fd, const char *path, const char *symfs,
                       const char *build_id, GError **error)
{
    if (!image_open(module->image, fd, path, symfs, error))
        return false;
    if (build_id && !same_build_id(build_id, image_build_id(module->image)))
        refuse_other_file(error, path, "its build id differs");
    else if (!image_load(module->image))
        refuse_other_file(error, path, "it was overwritten while it was being read");
    else
        return true;
    image_close(module->image);
    return false;
}

/* ---- In a recording -------------------------------------------------------------------------- */

/* The places where the file may be, best first. */
static GStrv list_candidates(const struct module *module, const struct resolver *resolver,
                             const char *build_id)
{
    GPtrArray *paths = g_ptr_array_new();
    if (resolver->symfs)
        g_ptr_array_add(paths, g_build_filename(resolver->symfs, module->path, NULL));
    /* With no build id, nothing would show that this machine's file is not the one in symfs. */
    if (!resolver->symfs || build_id)
        g_ptr_array_add(paths, g_strdup(module->path));
    if (build_id)
        g_ptr_array_add(paths, build_id_cache_path(build_id, "elf"));
    g_ptr_array_add(paths, NULL);
    return (GStrv)g_ptr_array_free(paths, FALSE);
}

/* For want of a build id. `cp` keeps the inode, so the file must not have been written since. */
static bool is_recorded_file(const struct module *module, const struct resolver *resolver, int fd)
{
    if (resolver->symfs || !module->inode)
        return resolver->symfs || !resolver->other_host;
    struct file_stamp stamp = file_stamp(fd);
    return file_is_inode(fd, module->inode, module->generation) &&
           MIN(stamp.modified, stamp.changed) <=
               (resolver->recorded ? resolver->recorded : module->mapped_at);
}

static bool load_candidate(struct module *module, const struct resolver *resolver, const char *path,
                           const char *build_id, GError **error)
{
    int fd = open_regular(path, 0);
    if (fd < 0)
        return refuse_open(error, path, errno);
    module_keep_fd(module, fd);
    bool is_loaded = build_id || is_recorded_file(module, resolver, fd)
                         ? read_image(module, fd, path, resolver->symfs, build_id, error)
                         : refuse_other_file(error, path, "it has been replaced");
    if (!is_loaded)
        close(atomic_exchange(&module->fd, -1));
    return is_loaded;
}

static bool load_recorded(struct module *module, const struct resolver *resolver,
                          const char *build_id)
{
    g_auto(GStrv) candidates = list_candidates(module, resolver, build_id);
    g_autoptr(GError) error = NULL;
    if (load_candidate(module, resolver, candidates[0], build_id, &error))
        return true;
    for (char **path = candidates + 1; *path; path++)
        if (load_candidate(module, resolver, *path, build_id, NULL))
            return true;
    g_autofree char *fetched = build_id ? debuginfod_fetch_binary(build_id) : NULL;
    if (fetched && load_candidate(module, resolver, fetched, build_id, NULL))
        return true;
    set_problem(module, g_strdup_printf("no names for %s: %s; set the source's symfs to a folder "
                                        "with the recorded files",
                                        module->name, error->message));
    return false;
}

static bool load_vdso(struct module *module, const struct resolver *resolver, const char *build_id)
{
    if (image_open_vdso(module->image) &&
        (build_id ? same_build_id(build_id, image_build_id(module->image))
                  : !resolver->other_host && !resolver->other_kernel))
        return true;
    image_close(module->image);
    g_autofree char *path = build_id ? build_id_cache_path(build_id, "vdso") : NULL;
    return path && load_candidate(module, resolver, path, build_id, NULL);
}

/* ---- In a running process -------------------------------------------------------------------- */

static bool is_as_it_ran(const struct module *module, int fd)
{
    struct file_stamp stamp = file_stamp(fd);
    return module->is_stamped ? file_has_same_contents(module->stamp, stamp)
                              : file_predates(stamp, module->mapped_at);
}

/* Debug files are looked for in the process's own file system first. */
static bool read_live_image(struct module *module, int32_t pid, GError **error)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", process_live_thread(pid));
    return read_image(module, module->fd, module->path, root, NULL, error);
}

static bool load_from_memory(struct module *module, int32_t pid, const struct pav_mapping *mapping)
{
    int fd = memory_copy_binary(pid, mapping);
    if (fd < 0)
        return false;
    bool is_loaded = read_image(module, fd, module->path, NULL, NULL, NULL);
    if (is_loaded)
        image_finish_reading(module->image);
    close(fd);
    return is_loaded;
}

/* The file could not be opened, for this reason. Another process may yet reach it. */
static bool load_without_file(struct module *module, int32_t pid, const struct pav_mapping *mapping,
                              const GError *reason)
{
    bool is_loaded = load_from_memory(module, pid, mapping);
    set_problem(module,
                g_strdup_printf("%s for %s: %s", is_loaded ? "only exported names" : "no names",
                                module->name, reason->message));
    if (is_loaded)
        return true;
    module->state = MODULE_NOT_FOUND;
    if (!module->tried)
        module->tried = g_hash_table_new(NULL, NULL);
    if (g_hash_table_size(module->tried) == MAX_PIDS_TRIED)
        g_hash_table_remove_all(module->tried);
    g_hash_table_add(module->tried, GINT_TO_POINTER(pid));
    return false;
}

static bool load_live(const struct region *region, int32_t pid)
{
    struct module *module = region->module;
    g_autoptr(GError) error = NULL;
    if (module->fd < 0) {
        struct pav_mapping mapping = region_mapping(region);
        int fd = process_open_mapped_file(pid, &mapping, &error);
        if (fd < 0)
            return load_without_file(module, pid, &mapping, error);
        module_keep_fd(module, fd);
    }
    /* The first check saves the work, and the second covers all of the reading. */
    bool is_read = is_as_it_ran(module, module->fd) && read_live_image(module, pid, &error);
    if (!is_as_it_ran(module, module->fd)) {
        image_close(module->image);
        g_clear_error(&error);
        is_read = refuse_other_file(&error, module->path, "it has been overwritten since");
    }
    if (!is_read)
        set_problem(module, g_strdup_printf("no names for %s: %s", module->name,
                                            error ? error->message : "it is being written"));
    return is_read;
}

/* ---- Either ---------------------------------------------------------------------------------- */

static void load(const struct region *region, int32_t pid, struct resolver *resolver)
{
    struct module *module = region->module;
    module->state = MODULE_UNUSABLE;
    module->problem = NULL;
    bool is_vdso = g_str_equal(module->path, VDSO_PATH);
    if (!is_vdso && !module->is_file)
        return;
    if (!module->image)
        module->image = image_new(module->path, module->name);
    const char *build_id = module->build_id;
    if (!build_id)
        build_id = g_hash_table_lookup(resolver->build_ids, module->path);
    if (is_vdso          ? load_vdso(module, resolver, build_id)
        : resolver->live ? load_live(region, pid)
                         : load_recorded(module, resolver, build_id))
        module->state = MODULE_LOADED;
    if (module->state == MODULE_LOADED && image_skips_dwarf(module->image))
        set_problem(module, g_strdup_printf("no files or lines for %s: it has more than %d GiB of "
                                            "debug information; build it with -gsplit-dwarf or -g1",
                                            module->name, IMAGE_MAX_DWARF_GIB));
    modules_count_opened(resolver->modules, module_weight(module));
}

struct image *module_image(const struct region *region, int32_t pid, struct resolver *resolver)
{
    struct module *module = region->module;
    module->last_walk = resolver->n_walks;
    if (G_UNLIKELY(
            module->state == MODULE_UNREAD ||
            (module->state == MODULE_NOT_FOUND &&
             (module->fd >= 0 || !g_hash_table_contains(module->tried, GINT_TO_POINTER(pid))))))
        load(region, pid, resolver);
    return module->state == MODULE_LOADED ? module->image : NULL;
}
