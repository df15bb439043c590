#include "buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

uint64_t buffer_take_lost(struct buffer *buffer)
{
    g_autofree char *stats = g_strdup_printf("per_cpu/cpu%d/stats", buffer->lane.cpu);
    uint64_t total = instance_read(buffer->instance, stats, "\noverrun:", 0) +
                     instance_read(buffer->instance, stats, "\ncommit overrun:", 0) +
                     instance_read(buffer->instance, stats, "\ndropped events:", 0);
    uint64_t fresh = total - MIN(total, buffer->lost);
    buffer->lost += fresh;
    return fresh;
}

static bool pull(struct lane *lane)
{
    struct buffer *buffer = (struct buffer *)lane;
    while (!page_next(&buffer->page, lane)) {
        ssize_t size = read(buffer->fd, buffer->bytes, buffer->page_size);
        if (size <= 0)
            return false;
        page_load(&buffer->page, buffer->bytes, (size_t)size);
    }
    /* A full page has no room for the count, so it is taken from the statistics. */
    if (lane->missed) {
        uint64_t lost = buffer_take_lost(buffer);
        lane->missed = lost ? (int64_t)lost : -1;
    }
    return true;
}

static void buffer_close(gpointer data)
{
    struct buffer *buffer = data;
    close(buffer->fd);
    g_free(buffer->bytes);
    g_free(buffer);
}

GPtrArray *buffers_open(const struct instance *instance, GError **error)
{
    g_autofree char *folder = g_build_filename(instance->path, "per_cpu", NULL);
    g_autoptr(GDir) cpus = g_dir_open(folder, 0, error);
    if (!cpus)
        return NULL;
    size_t page_size =
        1024 * instance_read(instance, "buffer_subbuf_size_kb", "", getpagesize() / 1024);
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(buffer_close);
    for (const char *name; (name = g_dir_read_name(cpus));) {
        g_autofree char *path = g_build_filename(folder, name, "trace_pipe_raw", NULL);
        struct buffer buffer = {
            .lane = {.pull = pull, .cpu = (int32_t)g_ascii_strtoll(name + strlen("cpu"), NULL, 10)},
            .instance = instance,
            .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
            .page_size = page_size,
            .page = {.long_size = sizeof(long)},
        };
        if (buffer.fd < 0) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot open %s: %s", path,
                        g_strerror(errno));
            return NULL;
        }
        buffer.bytes = g_malloc(page_size);
        g_ptr_array_add(buffers, g_memdup2(&buffer, sizeof buffer));
    }
    return g_steal_pointer(&buffers);
}
