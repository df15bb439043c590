#include "stacks/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/symbols/process.h"

enum {
    MAX_OPEN = 4096,
    SHARE_OF_DESCRIPTORS = 4,
    /* Modules that no running process maps stay open for stacks that wait to be named, and for the
     * next run of the program. But each keeps a deleted file on disk, and its file system busy. */
    MAX_IDLE = 48,
    MAX_IDLE_BYTES = 512 << 20,
    MIN_IDLE = 4, /* However large they are. */
    MAX_IDLE_TIME = 10 * G_USEC_PER_SEC,
    OPENED_PER_TRIM = 16,
    BYTES_PER_TRIM = 128 << 20,
    ADDED_PER_TRIM = 1024
};

struct modules {
    bool live;
    GPtrArray *all;
    GHashTable *newest; /* By path and inode. A file that is overwritten has a module a version. */
    guint n_kept;       /* What the last trim left, */
    guint n_open;
    _Atomic guint n_opened; /* and what has come since. */
    _Atomic uint64_t bytes_opened;
};

struct modules *modules_new(bool live)
{
    struct modules *modules = g_new0(struct modules, 1);
    modules->live = live;
    modules->all = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
    modules->newest = g_hash_table_new(g_str_hash, g_str_equal);
    return modules;
}

void modules_free(struct modules *modules)
{
    g_hash_table_unref(modules->newest);
    g_ptr_array_unref(modules->all);
    g_free(modules);
}

static guint max_open(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (guint)MIN(limit.rlim_cur / SHARE_OF_DESCRIPTORS, MAX_OPEN);
}

void modules_count_opened(struct modules *modules, uint64_t weight)
{
    modules->n_opened++;
    modules->bytes_opened += weight;
}

/* ---- Which module a mapping means ------------------------------------------------------------ */

static struct module *add(struct modules *modules, const char *key, struct module *module)
{
    module->key = g_strdup(key);
    g_ptr_array_add(modules->all, module);
    g_hash_table_replace(modules->newest, module->key, module);
    return module;
}

/* Takes over `fd`. */
static void keep_open(struct modules *modules, struct module *module, int fd)
{
    if (modules->n_open + modules->n_opened >= max_open())
        close(fd);
    else if (module_keep_fd(module, fd))
        modules_count_opened(modules, module->stamp.size);
}

/* A rename or a chmod changes a file's ctime, but so does `cp -p`, which puts back the mtime. Only
 * one that came after the mapping is sure to be of no concern. */
static bool is_version(const struct module *module, struct file_stamp stamp, int64_t mapped_at)
{
    return module && module->is_stamped && !module->is_doubtful &&
           file_has_same_contents(module->stamp, stamp) &&
           file_predates(module->stamp, mapped_at) &&
           (stamp.changed == module->stamp.changed || stamp.changed > mapped_at);
}

/* Without a stamp, only a file that nobody can overwrite is known to be the same for two processes.
 * Its inode is not reused while the first of them has it. */
static bool is_same_unseen(const struct module *module, int32_t pid,
                           const struct pav_mapping *mapping)
{
    return module && !module->is_stamped &&
           (module->pid == pid ||
            (mapped_path_is_deleted(mapping->path) && process_start_time(module->pid)));
}

/* File times lag, so a write just after the mapping may look like one just before. A process that
 * still has the mapping runs what is in the file. */
static bool may_be_next_version(struct file_stamp stamp, int32_t pid,
                                const struct pav_mapping *mapping, int64_t mapped_at)
{
    return !file_predates(stamp, mapped_at - CLOCK_TICK) && !process_find_file_start(pid, mapping);
}

static struct module *intern_live(struct modules *modules, const char *key, int32_t pid,
                                  const struct pav_mapping *mapping, int64_t mapped_at)
{
    struct module *known = g_hash_table_lookup(modules->newest, key);
    int known_fd = known ? known->fd : -1;
    if (known_fd >= 0 && is_version(known, file_stamp(known_fd), mapped_at))
        return known;

    int fd = known_fd >= 0 ? fcntl(known_fd, F_DUPFD_CLOEXEC, 0)
                           : process_open_mapped_file(pid, mapping, NULL);
    if (fd < 0 && is_same_unseen(known, pid, mapping))
        return known;
    struct file_stamp stamp = file_stamp(fd);
    struct module *module = known;
    if (fd < 0 || !is_version(known, stamp, mapped_at)) {
        module = add(modules, key, module_new(pid, mapping, mapped_at));
        module->is_file = true;
        module->is_stamped = fd >= 0 && file_predates(stamp, mapped_at);
        module->is_doubtful =
            module->is_stamped && may_be_next_version(stamp, pid, mapping, mapped_at);
        module->stamp = stamp;
    }
    if (fd >= 0)
        keep_open(modules, module, fd);
    return module;
}

/* Packers and loaders run binaries from a memfd, and JITs keep their code in one. */
static bool is_binary_in_memfd(int32_t pid, const struct pav_mapping *mapping)
{
    int fd = g_str_has_prefix(mapping->path, "/memfd:")
                 ? process_open_mapped_file(pid, mapping, NULL)
                 : -1;
    if (fd < 0)
        return false;
    char magic[SELFMAG];
    bool is_binary = pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(fd);
    return is_binary;
}

struct module *modules_intern(struct modules *modules, int32_t pid,
                              const struct pav_mapping *mapping, int64_t mapped_at)
{
    g_autofree char *id = build_id_text(mapping->build_id, mapping->build_id_size);
    g_autofree char *path = mapped_path(mapping->path);
    g_autofree char *key =
        g_strdup_printf("%s %" PRIx64 " %" PRIx64 " %" PRIx64 " %s", id ? id : "", mapping->device,
                        mapping->inode, mapping->generation, path);
    struct module *module = g_hash_table_lookup(modules->newest, key);
    if (modules->live &&
        (module ? module->is_file : mapped_path_is_file(path) || is_binary_in_memfd(pid, mapping)))
        module = intern_live(modules, key, pid, mapping, mapped_at);
    if (!module)
        module = add(modules, key, module_new(pid, mapping, mapped_at));
    module->last_needed = g_get_monotonic_time();
    return module;
}

/* ---- Which stay open ------------------------------------------------------------------------- */

bool modules_need_trim(const struct modules *modules)
{
    return modules->n_opened >= OPENED_PER_TRIM || modules->bytes_opened >= BYTES_PER_TRIM ||
           modules->all->len >= 2 * modules->n_kept + ADDED_PER_TRIM;
}

void modules_notice_deletions(struct modules *modules)
{
    for (guint i = 0; modules->live && i < modules->all->len; i++) {
        struct module *module = modules->all->pdata[i];
        module->is_deleted = module->is_deleted || file_stamp(module->fd).is_deleted;
    }
}

static void free_unmapped(struct modules *modules)
{
    for (guint i = modules->all->len; i-- > 0;) {
        struct module *module = modules->all->pdata[i];
        /* One that is open may be about to be mapped again. */
        if (module->n_regions > 0 || module->fd >= 0)
            continue;
        if (g_hash_table_lookup(modules->newest, module->key) == module)
            g_hash_table_remove(modules->newest, module->key);
        g_ptr_array_remove_index_fast(modules->all, i);
    }
    modules->n_kept = modules->all->len;
}

static int most_recent_first(gconstpointer a, gconstpointer b)
{
    const struct module *left = *(struct module *const *)a;
    const struct module *right = *(struct module *const *)b;
    if (left->last_needed != right->last_needed)
        return left->last_needed > right->last_needed ? -1 : 1;
    return (left->last_walk < right->last_walk) - (left->last_walk > right->last_walk);
}

void modules_trim(struct modules *modules, int64_t now)
{
    modules->n_opened = 0;
    modules->bytes_opened = 0;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint i = 0; i < modules->all->len; i++) {
        struct module *module = modules->all->pdata[i];
        if (module->fd >= 0 || module->state == MODULE_LOADED)
            g_ptr_array_add(open, module);
    }
    g_ptr_array_sort(open, most_recent_first);

    guint limit = max_open(), n_idle = 0;
    uint64_t idle_bytes = 0;
    modules->n_open = 0;
    for (guint i = 0; i < open->len; i++) {
        struct module *module = open->pdata[i];
        bool is_excess = modules->n_open + OPENED_PER_TRIM >= limit;
        if (module->last_needed < now) {
            idle_bytes += module_weight(module);
            is_excess |= ++n_idle > MAX_IDLE ||
                         (n_idle > MIN_IDLE && idle_bytes > MAX_IDLE_BYTES) ||
                         (modules->live && now - module->last_needed > MAX_IDLE_TIME);
        }
        if (is_excess)
            module_close(module);
        else
            modules->n_open++;
    }
    free_unmapped(modules);
}
