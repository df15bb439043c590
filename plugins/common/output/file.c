#include "common/output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pavcore/helpers.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int32_t fail_to_write(struct pav_instance *self, const char *path, int error)
{
    return pav_fail(
        self, "cannot write %s: %s%s", pav_is_standard_output(path) ? "standard output" : path,
        error == ECANCELED ? "interrupted while waiting for its reader" : g_strerror(error),
        error == ENOSPC || error == EDQUOT ? "; free some space, or write to another disk" : "");
}

int32_t output_file_check(struct pav_instance *self, const char *path)
{
    return self->host->claim_output(self, path, 0);
}

int32_t output_file_open(struct output_file *file, struct pav_instance *self, const char *path,
                         bool append)
{
    int fd = self->host->open_output(self, path, append ? PAV_OUTPUT_APPEND : 0);
    if (fd < 0)
        return PAV_ERROR;
    *file = (struct output_file){.text = g_string_new(NULL), .self = self, .path = path, .fd = fd};
    struct stat status;
    file->stale = !append && !pav_is_standard_output(path) && fstat(fd, &status) == 0 &&
                  S_ISREG(status.st_mode);
    return PAV_OK;
}

/* Returns 0 or an errno. */
static int write_all(const struct output_file *file, size_t *written)
{
    const GString *text = file->text;
    while (*written < text->len) {
        int64_t size = file->self->host->write_output(file->self, file->fd, text->str + *written,
                                                      text->len - *written);
        if (size < 0)
            return (int)-size;
        *written += size;
    }
    return 0;
}

/* A full disk takes what fits, which may end in mid-line. */
static void take_back_partial_line(const struct output_file *file, size_t written)
{
    const char *newline = memrchr(file->text->str, '\n', written);
    off_t excess = file->text->str + written - (newline ? newline + 1 : file->text->str);
    off_t end = excess > 0 ? lseek(file->fd, -excess, SEEK_CUR) : -1;
    if (end >= 0 && ftruncate(file->fd, end) != 0)
        pav_log(file->self, PAV_LOG_WARNING, "the last line of %s is incomplete", file->path);
}

/* An earlier result is not given up for one that will not fit. */
static bool has_room(const struct output_file *file)
{
    return lseek(file->fd, 0, SEEK_END) == 0 ||
           fallocate(file->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)file->text->len) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

static int32_t empty_if_stale(struct output_file *file)
{
    bool stale = file->stale;
    file->stale = false;
    if (!stale || (has_room(file) && ftruncate(file->fd, 0) == 0))
        return PAV_OK;
    file->failed = true;
    return fail_to_write(file->self, file->path, errno);
}

int32_t output_file_flush(struct output_file *file)
{
    if (empty_if_stale(file) != PAV_OK)
        return PAV_ERROR;
    if (file->failed || file->text->len == 0)
        return PAV_OK;
    /* A pipe may split a long write. stdio's lock is the one that all plugins can share. */
    bool shared = pav_is_standard_output(file->path);
    if (shared)
        flockfile(stdout);
    size_t written = 0;
    int error = write_all(file, &written);
    if (error)
        take_back_partial_line(file, written);
    if (shared)
        funlockfile(stdout);
    g_string_truncate(file->text, 0);
    file->failed = error != 0;
    return error ? fail_to_write(file->self, file->path, error) : PAV_OK;
}

int32_t output_file_commit(struct output_file *file)
{
    enum { WORTH_A_WRITE = 64 * 1024 };
    return file->text->len >= WORTH_A_WRITE ? output_file_flush(file) : PAV_OK;
}

int32_t output_file_reopen(struct output_file *file)
{
    int32_t status = output_file_flush(file);
    if (status != PAV_OK || pav_is_standard_output(file->path))
        return status;
    int fd = file->self->host->open_output(file->self, file->path,
                                           PAV_OUTPUT_APPEND | PAV_OUTPUT_OPTIONAL);
    if (fd < 0) {
        pav_log(file->self, PAV_LOG_ERROR, "cannot reopen %s; still writing to the old file",
                file->path);
        return PAV_OK;
    }
    close(file->fd);
    file->fd = fd;
    return PAV_OK;
}

int32_t output_file_finish(struct output_file *file)
{
    int32_t status = output_file_flush(file);
    if (!file->failed && !pav_is_standard_output(file->path))
        pav_log(file->self, PAV_LOG_SUMMARY, "wrote %s", file->path);
    return status;
}

void output_file_close(struct output_file *file)
{
    if (!file->text)
        return;
    if (!pav_is_standard_output(file->path))
        close(file->fd);
    g_string_free(g_steal_pointer(&file->text), TRUE);
}
