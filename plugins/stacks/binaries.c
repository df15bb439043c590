#include "stacks/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/symbols/binary-private.h"

struct entry {
    char *key;
    struct binary *binary;
    unsigned n_users;
};

static GMutex lock;
static GList *entries; /* There are at most a few thousand, and opening one takes far longer. */

/* An entry's descriptor keeps its inode from being reused. */
static char *key_of(int fd, const char *path, const char *symfs)
{
    struct stat status = {0};
    fstat(fd, &status);
    /* Each process has a root of its own, but that leads to debug files of the same build. */
    bool is_live = symfs && g_str_has_prefix(symfs, "/proc/");
    return g_strdup_printf("%jx %jx %jx %" PRIx64 " %" PRIx64 " %s\n%s", (uintmax_t)status.st_dev,
                           (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
                           file_time(status.st_mtim), file_time(status.st_ctim), path,
                           symfs && !is_live ? symfs : "");
}

static struct binary *open_own(int fd, const char *path, const char *symfs, GError **error)
{
    int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (own < 0) {
        refuse_open(error, path, errno);
        return NULL;
    }
    struct binary *binary = binary_open_fd(own, path, symfs, error);
    if (binary)
        binary->file.owns_fd = true;
    else
        close(own);
    return binary;
}

struct binary *binaries_open(int fd, const char *path, const char *symfs, GError **error)
{
    g_autofree char *key = key_of(fd, path, symfs);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (const GList *link = entries; link; link = link->next) {
        struct entry *entry = link->data;
        if (g_str_equal(entry->key, key)) {
            entry->n_users++;
            return entry->binary;
        }
    }
    struct binary *binary = open_own(fd, path, symfs, error);
    if (binary)
        entries =
            g_list_prepend(entries, g_memdup2(&(struct entry){g_steal_pointer(&key), binary, 1},
                                              sizeof(struct entry)));
    return binary;
}

/* Returns whether anyone else still uses it. */
static bool leave(const struct binary *binary)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (GList *link = entries; link; link = link->next) {
        struct entry *entry = link->data;
        if (entry->binary != binary)
            continue;
        if (--entry->n_users > 0)
            return true;
        entries = g_list_delete_link(entries, link);
        g_free(entry->key);
        g_free(entry);
        break;
    }
    return false;
}

void binaries_close(struct binary *binary)
{
    if (!leave(binary))
        binary_free(binary);
}
