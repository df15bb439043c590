#include "common/parse/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum { CHUNK = 256 * 1024 };

int spool_create(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "pavcore-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static bool write_all(int fd, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, data, size);
        if (written < 0)
            return false;
        data += written;
        size -= (size_t)written;
    }
    return true;
}

int spool_copy(struct pav_instance *self, const char *name, spool_reader read, void *context)
{
    g_autofree char *buffer = g_malloc(CHUNK);
    int fd = spool_create();
    int64_t size = 0;
    bool stored = fd >= 0;
    while (stored && (size = read(context, buffer, CHUNK)) > 0)
        stored = write_all(fd, buffer, (size_t)size);
    if (!stored)
        pav_fail(self, "%s: cannot keep a temporary copy in %s: %s; set TMPDIR to another folder",
                 name, g_get_tmp_dir(), g_strerror(errno));
    if (stored && size == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

struct pipe_source {
    struct pav_instance *self;
    const struct pav_file *file;
    uint64_t room;
};

static int64_t read_pipe(void *context, void *buffer, size_t capacity)
{
    struct pipe_source *source = context;
    if (source->room == 0)
        return 0;
    int64_t size = source->self->host->read(source->self, source->file, buffer,
                                            MIN(capacity, source->room), -1);
    source->room -= MAX(size, 0);
    if (size >= 0 || size == -ECANCELED)
        return MAX(size, 0);
    return pav_fail(source->self, "%s: %s", source->file->name, g_strerror((int)-size));
}

int spool_file(struct pav_instance *self, const struct pav_file *file, uint64_t limit)
{
    return spool_copy(self, file->name, read_pipe, &(struct pipe_source){self, file, limit});
}

int spool_if_pipe(struct pav_instance *self, const struct pav_file *file)
{
    if (!file->regular)
        return spool_file(self, file, UINT64_MAX);
    int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    return fd >= 0 ? fd : pav_fail(self, "%s: %s", file->name, g_strerror(errno));
}
