#include "instance.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/probes/leftovers.h"

/* A process that starts threads without pause never shows the same list twice. Its new threads are
 * followed by then anyway, as children of listed ones. */
#define MAX_SCANS 8

static bool fail_with_errno(GError **error, const char *what, const char *path)
{
    int cause = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot %s %s: %s", what, path,
                g_strerror(cause));
    return false;
}

bool instance_write(const struct instance *instance, const char *file, const char *text,
                    GError **error)
{
    g_autofree char *path = g_build_filename(instance->path, file, NULL);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return fail_with_errno(error, "open", path);
    bool written = write(fd, text, strlen(text)) >= 0 || fail_with_errno(error, "write to", path);
    close(fd);
    return written;
}

uint64_t instance_read(const struct instance *instance, const char *file, const char *key,
                       uint64_t fallback)
{
    g_autofree char *path = g_build_filename(instance->path, file, NULL);
    g_autofree char *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    return found ? g_ascii_strtoull(found + strlen(key), NULL, 10) : fallback;
}

/* To a pavcore in another pid namespace it looks abandoned, until one of its files is open. */
static int create_and_hold(const char *path)
{
    enum { ATTEMPTS = 5 };
    g_autofree char *file = g_build_filename(path, "buffer_size_kb", NULL);
    int held = -1;
    for (int i = 0; held < 0 && i < ATTEMPTS && mkdir(path, S_IRWXU) == 0; i++)
        held = open(file, O_RDONLY | O_CLOEXEC);
    return held;
}

bool instance_create(struct instance *instance, const char *root, uint64_t buffer_size,
                     GError **error)
{
    g_autofree char *owner = leftovers_owner();
    g_autofree char *path = g_strdup_printf("%s/instances/%s_%08x", root, owner, g_random_int());
    instance->held = create_and_hold(path);
    if (instance->held < 0)
        return fail_with_errno(error, "create", path);
    instance->path = g_steal_pointer(&path);

    /* Older kernels lack this, and wake a reader for every event. */
    instance_write(instance, "buffer_percent", "25", NULL);
    g_autofree char *kibibytes = g_strdup_printf("%" PRIu64, buffer_size / 1024);
    /* Only overwriting leaves a mark at the place where records were lost. */
    return instance_write(instance, "tracing_on", "0", error) &&
           instance_write(instance, "trace_clock", "mono", error) &&
           instance_write(instance, "options/overwrite", "1", error) &&
           instance_write(instance, "options/event-fork", "1", error) &&
           instance_write(instance, "buffer_size_kb", kibibytes, error);
}

void instance_remove(struct instance *instance)
{
    if (instance->path) {
        close(instance->held);
        rmdir(instance->path);
    }
    g_clear_pointer(&instance->path, g_free);
}

bool instance_list_process(const struct instance *instance, const char *list, int32_t pid,
                           GArray *tids, GError **error)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (int scan = 0; scan < MAX_SCANS; scan++) {
        g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
        g_autoptr(GString) fresh = g_string_new(NULL);
        for (const char *name; threads && (name = g_dir_read_name(threads));) {
            int32_t tid = (int32_t)g_ascii_strtoll(name, NULL, 10);
            if (!g_hash_table_add(listed, GINT_TO_POINTER(tid)))
                continue;
            g_string_append_printf(fresh, "%d ", tid);
            if (tids)
                g_array_append_val(tids, tid);
        }
        if (!fresh->len)
            break;
        if (!instance_write(instance, list, fresh->str, error))
            return false;
    }
    if (!g_hash_table_size(listed))
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "process %d has exited", pid);
    return g_hash_table_size(listed);
}
