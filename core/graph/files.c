#include "graph/files.h"

#include "base/message.h"
#include "base/paths.h"
#include "base/unpacker.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 64 * 1024, SLOW_PIPE_MS = 50, SHORTEST_MAGIC = 16, CERTAIN = 100 };

static void close_file(void *file)
{
    close(((struct file *)file)->public.fd);
    close(((struct file *)file)->packed_fd);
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

static bool load_head(struct pool *pool, struct pav_file *file, GError **error)
{
    g_autofree uint8_t *head = g_malloc(HEAD_SIZE);
    ssize_t size = file->directory ? 0 : read_head(file->fd, head);
    if (size < 0)
        return refuse(error, file->name, "cannot read it: %s", g_strerror(errno));
    file->head = pool_copy(pool, head, size);
    file->head_size = size;
    return true;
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
    file->packed_fd = -1;
    pool_adopt(pool, file, close_file);
    return load_head(pool, &file->public, error) ? file : NULL;
}

/* NULL if it is not installed. */
static const struct unpacker *load_unpacker(struct pool *pool)
{
    void *module = dlopen(pool_format(pool, "%s/" UNPACKER_FILE, path_of_plugins(pool)), RTLD_NOW);
    return module ? dlsym(module, UNPACKER_SYMBOL) : NULL;
}

/* Sources get a regular file, so that they read just what they would without the compression. */
static bool unpack(struct graph *graph, struct file *file, GError **error)
{
    struct pav_file *public = &file->public;
    const struct unpacker *unpacker = public->head_size ? load_unpacker(graph->pool) : NULL;
    if (!unpacker || !unpacker->is_packed(public))
        return true;
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("pavcore-XXXXXX", &path, error);
    if (fd < 0)
        return prefix_error(error, public->name, "cannot unpack it; set TMPDIR");
    unlink(path);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    g_autofree char *problem = unpacker->unpack(public, fd);
    file->packed_fd = public->fd;
    public->fd = fd;
    public->regular = lseek(fd, 0, SEEK_SET) == 0;
    if (!load_head(graph->pool, public, error))
        return false;
    if (problem && public->head_size == 0)
        return refuse(error, public->name, "%s", problem);
    if (problem)
        say(PAV_LOG_ERROR, "%s: %s; what came before is read", public->name, problem);
    graph->failed |= problem != NULL;
    return true;
}

bool file_prepare_for(struct graph *graph, struct file *file, struct plugin *plugin, GError **error)
{
    return !plugin->api.recognise ||
           plugin_recognise(graph->pool, plugin, &file->public) >= CERTAIN ||
           unpack(graph, file, error);
}

/* The source that is surest, or NULL. Lists in `readers` those that were asked. */
static struct plugin *ask_sources(struct loader *loader, const struct file *file, bool *is_certain,
                                  GString *readers)
{
    struct plugin *best = NULL;
    uint32_t best_score = 0;
    g_string_truncate(readers, 0);
    FOR_EACH (struct plugin, plugin, loader->plugins) {
        if (!loader_offers(loader, plugin, PAV_SOURCE) || !plugin->api.recognise)
            continue;
        uint32_t score = plugin_recognise(loader->pool, plugin, &file->public);
        *is_certain = score >= CERTAIN;
        if (*is_certain)
            return plugin;
        if (score > best_score) {
            best = plugin;
            best_score = score;
        }
        g_string_append_printf(readers, "%s%s", readers->len ? ", " : "", plugin->name);
    }
    return best;
}

struct plugin *file_recognise(struct graph *graph, struct file *file, GError **error)
{
    struct loader *loader = graph->loader;
    g_autoptr(GString) readers = g_string_new(NULL);
    bool is_certain = false;
    struct plugin *best = ask_sources(loader, file, &is_certain, readers);
    if (!is_certain && !unpack(graph, file, error))
        return NULL;
    if (file->packed_fd >= 0)
        best = ask_sources(loader, file, &is_certain, readers);
    if (!best && file->public.directory)
        set_error(error, file->public.name,
                  "this folder holds nothing that is read as a whole; give its files with -i");
    else if (!best && file->public.head_size == 0)
        set_error(error, file->public.name, "it is empty");
    else if (!best)
        set_error(error, file->public.name,
                  "no source recognises this format (asked: %s); if it is not UTF-8, convert it "
                  "first%s%s",
                  readers->str,
                  load_unpacker(graph->pool) ? "" : "; if it is compressed, install pavcore-unpack",
                  loader_describe_missing(loader, PAV_SOURCE));
    return best;
}

/* With an empty path, the file is `fd`. */
static bool is_file_at(const struct stat *file, int fd, const char *path)
{
    struct stat other;
    return fstatat(fd, path, &other, AT_EMPTY_PATH) == 0 && other.st_dev == file->st_dev &&
           other.st_ino == file->st_ino;
}

/* To truncate a file would kill a process that has it mapped. */
static bool is_mapped_by(const struct stat *file, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *maps = NULL;
    g_file_get_contents(path, &maps, NULL, NULL);
    char *rest = maps;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strchr(line, '/') && is_file_at(file, AT_FDCWD, strchr(line, '/')))
            return true;
    return false;
}

/* Its program, the script that an interpreter is given, or what it has mapped. */
static bool belongs_to_target(const struct stat *file, const struct pav_run *run)
{
    const char *script = run->command && run->command[0] ? run->command[1] : NULL;
    for (const int32_t *pid = run->processes; pid && *pid; pid++)
        if (is_mapped_by(file, *pid))
            return true;
    return (run->program && is_file_at(file, AT_FDCWD, run->program)) ||
           (script && is_file_at(file, AT_FDCWD, script));
}

bool graph_reads_file(const struct graph *graph, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    bool reads = belongs_to_target(&file, &graph->run);
    FOR_EACH (const char, document, graph->pipeline->paths)
        reads = reads || is_file_at(&file, AT_FDCWD, document);
    FOR_EACH (const struct source, source, graph->sources)
        FOR_EACH (const struct file, recording, source->files)
            reads = reads || is_file_at(&file,
                                        recording->packed_fd >= 0 ? recording->packed_fd
                                                                  : recording->public.fd,
                                        "");
    return reads;
}

uint32_t host_reads_file(struct pav_instance *self, const char *path)
{
    return graph_reads_file(instance_of(self)->graph, path);
}

const struct pav_file *host_file(struct pav_instance *self, uint32_t index)
{
    const struct source *source = as_source(instance_of(self));
    return source && index < source->files->len ? source->files->pdata[index] : NULL;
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
