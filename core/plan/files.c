#include "plan/files.h"

#include "message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 64 * 1024, SLOW_PIPE_MS = 50, SHORTEST_MAGIC = 16, CERTAIN = 100 };

static void close_file(void *file)
{
    close(((struct file *)file)->public.fd);
}

/* Reads until the head is full, or the writer of a pipe pauses after something worth judging. */
static ssize_t read_head(int fd, uint8_t *head)
{
    size_t size = 0;
    while (size < HEAD_SIZE) {
        bool enough = size >= SHORTEST_MAGIC || memchr(head, '\n', size);
        struct pollfd input = {.fd = fd, .events = POLLIN};
        if (poll(&input, 1, enough ? SLOW_PIPE_MS : -1) == 0)
            break;
        ssize_t n = read(fd, head + size, HEAD_SIZE - size);
        if (n <= 0)
            return n < 0 ? n : (ssize_t)size;
        size += n;
        if (enough && size < HEAD_SIZE && n < PIPE_BUF)
            break; /* It trickles: waiting for more would hold up the first finding. */
    }
    return (ssize_t)size;
}

struct file *file_open(struct pool *pool, const char *path, GError **error)
{
    bool standard = strcmp(path, "-") == 0;
    const char *name = standard ? "standard input" : path;
    int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        set_error(error, name, "cannot open it: %s", g_strerror(errno));
        return NULL;
    }
    struct file *file = pool_new(pool, struct file, 1);
    file->public =
        (struct pav_file){.size = sizeof file->public,
                          .fd = fd,
                          .name = name,
                          .regular = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0,
                          .directory = S_ISDIR(status.st_mode)};
    pool_adopt(pool, file, close_file);

    g_autofree uint8_t *head = g_malloc(HEAD_SIZE);
    ssize_t size = file->public.directory ? 0 : read_head(fd, head);
    if (size < 0) {
        set_error(error, name, "cannot read it: %s", g_strerror(errno));
        return NULL;
    }
    file->public.head = pool_copy(pool, head, size);
    file->public.head_size = size;
    return file;
}

struct plugin *file_recognise(struct loader *loader, const struct file *file, GError **error)
{
    struct plugin *best = NULL;
    uint32_t best_score = 0;
    g_autoptr(GString) readers = g_string_new(NULL);
    FOR_EACH (struct plugin, plugin, loader->plugins) {
        if (!loader_offers(loader, plugin, PAV_SOURCE) || !plugin->api.recognise)
            continue;
        uint32_t score = plugin_recognise(loader->pool, plugin, &file->public);
        if (score >= CERTAIN)
            return plugin;
        if (score > best_score) {
            best = plugin;
            best_score = score;
        }
        g_string_append_printf(readers, "%s%s", readers->len ? ", " : "", plugin->name);
    }
    if (!best && file->public.directory)
        set_error(error, file->public.name,
                  "this folder holds nothing that is read as a whole; give its files with -i");
    else if (!best && file->public.head_size == 0)
        set_error(error, file->public.name, "it is empty");
    else if (!best)
        set_error(error, file->public.name,
                  "no source recognises this format (asked: %s); if it is compressed or not UTF-8, "
                  "convert it first%s",
                  readers->str, loader_describe_missing(loader, PAV_SOURCE));
    return best;
}

/* With an empty path, the file is `fd`. */
static bool is_file_at(const struct stat *file, int fd, const char *path)
{
    struct stat other;
    return fstatat(fd, path, &other, AT_EMPTY_PATH) == 0 && other.st_dev == file->st_dev &&
           other.st_ino == file->st_ino;
}

bool graph_reads_file(const struct graph *graph, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    bool reads = graph->run.program && is_file_at(&file, AT_FDCWD, graph->run.program);
    FOR_EACH (const char, document, graph->pipeline->paths)
        reads = reads || is_file_at(&file, AT_FDCWD, document);
    FOR_EACH (const struct instance, source, graph->sources)
        FOR_EACH (const struct pav_file, recording, source->files)
            reads = reads || is_file_at(&file, recording->fd, "");
    return reads;
}

uint32_t host_reads_file(struct pav_instance *self, const char *path)
{
    return graph_reads_file(instance_of(self)->graph, path);
}

const struct pav_file *host_file(struct pav_instance *self, uint32_t index)
{
    const GPtrArray *files = instance_of(self)->files;
    return index < files->len ? files->pdata[index] : NULL;
}

int64_t host_read(struct pav_instance *self, const struct pav_file *file, void *buffer,
                  uint64_t capacity, int32_t timeout_ms)
{
    uint64_t *position = &((struct file *)file)->position;
    ssize_t size = 0;
    if (*position < file->head_size) {
        size = (ssize_t)MIN(capacity, file->head_size - *position);
        memcpy(buffer, file->head + *position, size);
    } else {
        struct pollfd waits[] = {{.fd = self->run->stop_fd, .events = POLLIN},
                                 {.fd = file->fd, .events = POLLIN}};
        if (TEMP_FAILURE_RETRY(poll(waits, G_N_ELEMENTS(waits), timeout_ms)) == 0)
            return -EAGAIN;
        if (waits[0].revents)
            return -ECANCELED;
        size = file->regular ? pread(file->fd, buffer, capacity, (off_t)*position)
                             : read(file->fd, buffer, capacity);
    }
    if (size < 0)
        return -errno;
    *position += size;
    return size;
}
