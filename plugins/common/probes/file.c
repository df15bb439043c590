#include "common/probes/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pavcore/helpers.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/symbols/process.h"

#define DELETED " (deleted)"

static int64_t nanoseconds_of(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * PAV_SECOND + time.tv_nsec);
}

static struct file_version read_version(int folder, const char *path, int flags)
{
    struct statx status;
    if (statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        !S_ISREG(status.stx_mode))
        return (struct file_version){0};
    return (struct file_version){
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .inode = status.stx_ino,
        .born = status.stx_mask & STATX_BTIME ? nanoseconds_of(status.stx_btime) : 0,
        .modified = nanoseconds_of(status.stx_mtime),
        .changed = nanoseconds_of(status.stx_ctime),
        .size = status.stx_size,
        .n_links = status.stx_nlink,
    };
}

struct file_version file_version_at(const char *path)
{
    return read_version(AT_FDCWD, path, 0);
}

struct file_version file_version_of(int fd)
{
    return read_version(fd, "", AT_EMPTY_PATH);
}

bool file_is_same(const struct file_version *one, const struct file_version *other)
{
    return one->device == other->device && one->inode == other->inode && one->born == other->born;
}

bool file_is_unchanged(const struct file_version *one, const struct file_version *other)
{
    return one->modified == other->modified && one->size == other->size;
}

char *file_stem(const char *path)
{
    char *stem = g_path_get_basename(path);
    if (g_str_has_suffix(stem, DELETED))
        stem[strlen(stem) - strlen(DELETED)] = '\0';
    char *end = g_str_has_suffix(stem, ".so") ? strrchr(stem, '.') : strstr(stem, ".so.");
    if (!end)
        return stem;
    *end = '\0';
    char *dash = strrchr(stem, '-');
    if (dash && g_ascii_isdigit(dash[1]))
        *dash = '\0';
    return stem;
}

struct probed_file *probed_file_new(const char *path, const char *origin)
{
    /* Resolving a link in /proc would lead out of the container, or to a file's successor. */
    g_autofree char *real = g_str_has_prefix(path, "/proc/") ? NULL : realpath(path, NULL);
    struct probed_file *file = g_rc_box_new0(struct probed_file);
    file->path = g_strdup(real ? real : path);
    file->origin = g_strdup(origin);
    file->stem = file_stem(real ? real : origin);
    file->version = file_version_at(file->path);
    file->pin = -1;
    return file;
}

struct probed_file *probed_file_pin(const struct probed_file *like, int fd)
{
    /* A duplicate would keep the lease alive. */
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    int pin = open(link, O_PATH | O_CLOEXEC);
    if (pin < 0)
        return NULL;
    struct probed_file *file = g_rc_box_new(struct probed_file);
    *file = (struct probed_file){g_strdup_printf("/proc/self/fd/%d", pin), g_strdup(like->origin),
                                 g_strdup(like->stem), file_version_of(pin), pin};
    return file;
}

struct probed_file *probed_file_of_mapping(int32_t pid, const struct pav_mapping *mapping)
{
    int32_t thread = process_live_thread(pid);
    bool is_deleted = g_str_has_suffix(mapping->path, DELETED);
    g_autofree char *name =
        g_strndup(mapping->path, strlen(mapping->path) - (is_deleted ? strlen(DELETED) : 0));
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", thread, name);
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread,
                                              mapping->start, mapping->start + mapping->length);

    /* The plain name outlives the process, unless it means another file here. */
    struct file_version theirs = file_version_at(rooted), ours = file_version_at(name);
    const char *origin = !theirs.inode || file_is_same(&theirs, &ours) ? name : rooted;
    bool has_moved = is_deleted || (theirs.inode != mapping->inode &&
                                    file_version_at(mapped).inode == mapping->inode);
    return probed_file_new(has_moved ? mapped : origin, origin);
}

struct probed_file *probed_file_ref(struct probed_file *file)
{
    return g_rc_box_acquire(file);
}

static void clear_file(gpointer data)
{
    struct probed_file *file = data;
    if (file->pin >= 0)
        close(file->pin);
    g_free(file->path);
    g_free(file->origin);
    g_free(file->stem);
}

void probed_file_unref(struct probed_file *file)
{
    g_rc_box_release_full(file, clear_file);
}

GPtrArray *probed_files_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)probed_file_unref);
}

struct search {
    uint64_t inode;
    bool found;
};

static void compare_mapping(void *context, const struct pav_mapping *mapping)
{
    struct search *search = context;
    search->found |= mapping->inode == search->inode;
}

/* Devices are not compared: btrfs and overlayfs give one in /proc and another to stat. */
static bool runs(int32_t pid, uint64_t inode)
{
    struct search search = {inode};
    if (pid > 0)
        process_each_mapping(pid, compare_mapping, &search);
    return search.found;
}

bool file_is_running(uint64_t inode, int32_t *user)
{
    if (runs(*user, inode))
        return true;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        *user = (int32_t)strtol(name, NULL, 10);
        if (runs(*user, inode))
            return true;
    }
    return false;
}
