/* Finds the file behind a mapping, and makes sure that it is the one that ran. */
#include <inttypes.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/symbols/files.h"
#include "common/symbols/image.h"
#include "common/symbols/resolver.h"

#define DELETED " (deleted)"

struct module *module_new(int32_t pid, const struct mapping *mapping)
{
    struct module *module = g_new0(struct module, 1);
    module->path = g_strdup(mapping->path);
    if (g_str_has_suffix(module->path, DELETED))
        module->path[strlen(module->path) - strlen(DELETED)] = '\0';
    module->name = g_str_has_prefix(module->path, "//anon") ? g_strdup("[anon]")
                                                            : g_path_get_basename(module->path);
    module->build_id = build_id_text(mapping->build_id, mapping->build_id_size);
    module->inode = mapping->inode;
    module->generation = mapping->generation;
    module->first_seen = g_get_real_time();
    module->pid = pid;
    module->start = mapping->start;
    module->end = mapping->start + mapping->length;
    return module;
}

void module_free(struct module *module)
{
    image_free(module->image);
    g_free(module->problem);
    g_free(module->build_id);
    g_free(module->name);
    g_free(module->path);
    g_free(module);
}

/* Old recordings pad every id to twenty bytes. */
static bool same_build_id(const char *expected, const char *actual)
{
    if (!actual || !g_str_has_prefix(expected, actual))
        return false;
    const char *padding = expected + strlen(actual);
    return padding[strspn(padding, "0")] == '\0';
}

/* `cp` keeps the inode, and so the file must not have been written since `ran`. */
static bool same_file(const struct module *module, const char *path, int64_t ran)
{
    int fd = open_regular(path, 0);
    if (fd < 0)
        return false;
    struct stat status;
    long generation = 0;
    bool same = fstat(fd, &status) == 0 && status.st_ino == module->inode &&
                MIN(file_time(status.st_mtim), file_time(status.st_ctim)) <= ran;
    if (same && module->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
        same = (uint32_t)generation == (uint32_t)module->generation;
    close(fd);
    return same;
}

/* The places where the file may be, best first. */
static GStrv list_candidates(const struct module *module, const struct resolver *resolver,
                             const char *build_id)
{
    GPtrArray *paths = g_ptr_array_new();
    if (resolver->symfs)
        g_ptr_array_add(paths, g_build_filename(resolver->symfs, module->path, NULL));
    /* With no build id, nothing would show that this machine's file is not the one in symfs. */
    if (!resolver->symfs || build_id || resolver->live)
        g_ptr_array_add(paths, g_strdup(module->path));
    if (resolver->live) {
        g_ptr_array_add(paths, g_strdup_printf("/proc/%d/root%s", module->pid, module->path));
        g_ptr_array_add(paths, g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                               module->pid, module->start, module->end));
    }
    if (build_id)
        g_ptr_array_add(paths, build_id_cache_path(build_id, "elf"));
    g_ptr_array_add(paths, NULL);
    return (GStrv)g_ptr_array_free(paths, FALSE);
}

static bool is_what_ran(const struct module *module, const struct resolver *resolver,
                        const char *build_id, const char *path, const struct image *image)
{
    if (build_id)
        return same_build_id(build_id, image_build_id(image));
    if (resolver->symfs)
        return true;
    int64_t ran = resolver->recorded ? resolver->recorded : module->first_seen;
    return module->inode ? same_file(module, path, ran) : !resolver->other_host;
}

static void load_file(struct module *module, const struct resolver *resolver, const char *build_id)
{
    g_auto(GStrv) candidates = list_candidates(module, resolver, build_id);
    g_autofree char *reason = NULL;
    for (char **path = candidates; *path; path++) {
        g_autoptr(GError) error = NULL;
        struct image *image = image_open(*path, resolver->symfs, &error);
        if (image && is_what_ran(module, resolver, build_id, *path, image)) {
            module->image = image;
            return;
        }
        if (!reason && !image)
            reason = g_strdup(error->message);
        else if (!reason)
            reason = g_strdup_printf("%s is not the file that ran (%s)", *path,
                                     build_id ? "its build id differs" : "it has been replaced");
        image_free(image);
    }
    module->problem = g_strdup_printf(
        "no names for %s: %s%s", module->name, reason,
        resolver->live ? "" : "; set the source's symfs to a folder with the recorded files");
}

static void load_vdso(struct module *module, const struct resolver *resolver, const char *build_id)
{
    struct image *image = image_open_vdso();
    if (image && (build_id ? same_build_id(build_id, image_build_id(image))
                           : !resolver->other_host && !resolver->other_kernel)) {
        module->image = image;
        return;
    }
    image_free(image);
    if (build_id) {
        g_autofree char *path = build_id_cache_path(build_id, "vdso");
        module->image = image_open(path, resolver->symfs, NULL);
    }
}

static bool is_file(const char *path)
{
    return path[0] == '/' && path[1] != '/' && !g_str_has_prefix(path, "/memfd:") &&
           !g_str_has_prefix(path, "/dev/zero") && !g_str_has_prefix(path, "/anon_hugepage");
}

struct image *module_image(struct module *module, const struct resolver *resolver)
{
    if (module->loaded)
        return module->image;
    module->loaded = true;
    const char *build_id = module->build_id;
    if (!build_id)
        build_id = g_hash_table_lookup(resolver->build_ids, module->path);
    if (strcmp(module->path, "[vdso]") == 0)
        load_vdso(module, resolver, build_id);
    else if (is_file(module->path))
        load_file(module, resolver, build_id);
    return module->image;
}
