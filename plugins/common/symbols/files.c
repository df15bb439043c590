#include "common/symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

int64_t file_time(struct timespec time)
{
    return CLAMP(time.tv_sec, 0, INT64_MAX / G_USEC_PER_SEC - 1) * G_USEC_PER_SEC +
           time.tv_nsec / 1000;
}

int open_regular(const char *path, int flags)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
}

bool refuse_open(GError **error, const char *path, int code)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot open %s: %s", path,
                g_strerror(code));
    return false;
}

struct file_stamp file_stamp(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return (struct file_stamp){0};
    return (struct file_stamp){status.st_ino, (uint64_t)status.st_size, file_time(status.st_mtim),
                               file_time(status.st_ctim), status.st_nlink == 0};
}

bool file_has_same_contents(struct file_stamp one, struct file_stamp other)
{
    return one.size == other.size && one.modified == other.modified;
}

bool file_predates(struct file_stamp stamp, int64_t time)
{
    /* Deleting a file moves its ctime. A time in the future is from another clock than ours. */
    int64_t written = stamp.is_deleted ? MIN(stamp.modified, stamp.changed) : stamp.changed;
    return written <= time || written > g_get_real_time();
}

bool file_is_inode(int fd, uint64_t inode, uint64_t generation)
{
    long actual = 0;
    return file_stamp(fd).inode == inode &&
           (!generation || ioctl(fd, FS_IOC_GETVERSION, &actual) != 0 ||
            (uint32_t)actual == (uint32_t)generation);
}

bool mapped_path_is_deleted(const char *path)
{
    return g_str_has_suffix(path, DELETED);
}

char *mapped_path(const char *path)
{
    return g_strndup(path, strlen(path) - (mapped_path_is_deleted(path) ? strlen(DELETED) : 0));
}

bool mapped_path_is_file(const char *path)
{
    return path[0] == '/' && path[1] != '/' && !g_str_has_prefix(path, "/memfd:") &&
           !g_str_has_prefix(path, "/dev/zero") && !g_str_has_prefix(path, "/anon_hugepage");
}

char *build_id_text(const uint8_t *id, size_t size)
{
    GString *text = g_string_new(NULL);
    bool blank = true;
    for (size_t i = 0; i < MIN(size, BUILD_ID_MAX); i++) {
        g_string_append_printf(text, "%02x", id[i]);
        blank = blank && id[i] == 0;
    }
    return g_string_free(text, blank);
}

char *build_id_cache_path(const char *build_id, const char *leaf)
{
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id,
                           build_id + 2, leaf);
}
