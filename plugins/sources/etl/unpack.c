#include "unpack.h"

#include "common/parse/spool.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum { BLOCK_SIZE = 64 * 1024, LARGEST_RATIO = 200, FREE_OF_RATIO = 256 << 20 };

struct extraction {
    struct pav_instance *self;
    const char *name;
    struct archive *archive;
    int64_t room;
};

static bool is_zip(const struct pav_file *file)
{
    return g_str_has_prefix((const char *)file->head, "PK\3\4");
}

/* Reads from the start of `fd` or, if that is -1, only from the file's head. */
static struct archive *open_archive(const struct pav_file *file, int fd)
{
    struct archive *archive = archive_read_new();
    archive_read_support_format_zip(archive);
    if (fd >= 0 && lseek(fd, 0, SEEK_SET) == 0)
        archive_read_open_fd(archive, fd, BLOCK_SIZE);
    else
        archive_read_open_memory(archive, file->head, file->head_size);
    return archive;
}

static bool seek_etl(struct archive *archive)
{
    struct archive_entry *entry;
    int status;
    while ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        const char *path = archive_entry_pathname(entry);
        const char *extension = path ? strrchr(path, '.') : NULL;
        if (extension && g_ascii_strcasecmp(extension, ".etl") == 0)
            return true;
    }
    return false;
}

bool unpack_recognises(const struct pav_file *file)
{
    if (!is_zip(file))
        return false;
    /* A description of its own, so that the position of the core's stays where it is. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file->fd);
    int fd = file->regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct archive *archive = open_archive(file, fd);
    bool found = seek_etl(archive);
    archive_read_free(archive);
    if (fd >= 0)
        close(fd);
    return found;
}

static int64_t extract(void *context, void *buffer, size_t capacity)
{
    struct extraction *job = context;
    ssize_t size = archive_read_data(job->archive, buffer, capacity);
    if (size < 0) {
        pav_log(job->self, PAV_LOG_ERROR, "%s: the archive is damaged or truncated (%s)", job->name,
                archive_error_string(job->archive));
        return 0;
    }
    job->room -= size;
    if (job->room < 0)
        return pav_fail(job->self,
                        "%s expands to over %d times its size; if you trust it, unpack it first",
                        job->name, LARGEST_RATIO);
    return size;
}

int unpack_etl(struct pav_instance *self, const struct pav_file *file, int fd)
{
    int64_t room = MAX(FREE_OF_RATIO, lseek(fd, 0, SEEK_END) * LARGEST_RATIO);
    struct extraction job = {self, file->name, open_archive(file, fd), room};
    int unpacked = -1;
    if (seek_etl(job.archive))
        unpacked = spool_copy(self, file->name, extract, &job);
    else
        pav_fail(self, "%s: the archive holds no .etl file", file->name);
    archive_read_free(job.archive);
    return unpacked;
}
