#include "base/unpacker.h"

#include <archive.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

enum { BLOCK_SIZE = 256 * 1024, LARGEST_RATIO = 500, FREE_OF_RATIO = 256 << 20 };

struct input {
    const struct pav_file *file;
    bool has_given_head;
    char block[BLOCK_SIZE];
};

/* Not "all": for some formats, that would run other programs. */
static struct archive *new_archive(void)
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);
    return archive;
}

static la_ssize_t read_on(struct archive *archive, void *context, const void **bytes)
{
    struct input *input = context;
    if (!input->has_given_head) {
        input->has_given_head = true;
        *bytes = input->file->head;
        return (la_ssize_t)input->file->head_size;
    }
    *bytes = input->block;
    ssize_t size = TEMP_FAILURE_RETRY(read(input->file->fd, input->block, sizeof input->block));
    if (size < 0)
        archive_set_error(archive, errno, "%s", g_strerror(errno));
    return size;
}

/* The head may end within the first block, and opening then fails. A plain file's never does. */
static bool is_packed(const struct pav_file *file)
{
    struct archive *archive = new_archive();
    bool packed = archive_read_open_memory(archive, file->head, file->head_size) != ARCHIVE_OK ||
                  archive_filter_code(archive, 0) != ARCHIVE_FILTER_NONE;
    archive_read_free(archive);
    return packed;
}

static char *describe_damage(struct archive *archive)
{
    const char *cause = archive_error_string(archive);
    return g_strdup_printf("its compression is damaged or cut short (%s); copy it again",
                           cause ? cause : "no reason was given");
}

static char *give_up(int fd, char *problem)
{
    g_warn_if_fail(ftruncate(fd, 0) == 0);
    return problem;
}

static char *copy_contents(struct archive *archive, int fd)
{
    struct archive_entry *entry;
    const void *bytes;
    size_t size;
    la_int64_t offset;
    int status = archive_read_next_header(archive, &entry);
    while (status == ARCHIVE_OK &&
           (status = archive_read_data_block(archive, &bytes, &size, &offset)) == ARCHIVE_OK) {
        if (offset > FREE_OF_RATIO && offset / LARGEST_RATIO > archive_filter_bytes(archive, -1))
            return give_up(
                fd, g_strdup_printf(
                        "it unpacks to over %d times its size; if that is right, unpack it first",
                        LARGEST_RATIO));
        errno = ENOSPC;
        if (write(fd, bytes, size) != (ssize_t)size)
            return give_up(fd,
                           g_strdup_printf("cannot unpack it: %s; set TMPDIR", g_strerror(errno)));
    }
    return status == ARCHIVE_EOF ? NULL : describe_damage(archive);
}

static char *unpack(const struct pav_file *file, int fd)
{
    g_autofree struct input *input = g_new0(struct input, 1);
    input->file = file;
    struct archive *archive = new_archive();
    char *problem = archive_read_open(archive, input, NULL, read_on, NULL) == ARCHIVE_OK
                        ? copy_contents(archive, fd)
                        : describe_damage(archive);
    archive_read_free(archive);
    return problem;
}

__attribute__((visibility("default"))) const struct unpacker pavcore_unpacker = {is_packed, unpack};
