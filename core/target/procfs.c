#include "target/procfs.h"

#include "base/paths.h"

#include <stdlib.h>
#include <sys/stat.h>

static char *read_text(struct pool *pool, const char *folder, const char *file, size_t *length)
{
    char *text = NULL;
    g_file_get_contents(pool_format(pool, "%s/%s", folder, file), &text, length, NULL);
    return text ? pool_adopt(pool, text, g_free) : NULL;
}

const char *procfs_name(struct pool *pool, pid_t pid)
{
    char *name = read_text(pool, pool_format(pool, "/proc/%d", pid), "comm", NULL);
    return name ? g_strchomp(name) : NULL;
}

static GPtrArray *list_threads(struct pool *pool, pid_t pid)
{
    return path_list_stems(pool, pool_format(pool, "/proc/%d/task", pid), "");
}

/* Cheaper than listing them, which a scan would do for every kernel thread. */
static bool has_several_threads(struct pool *pool, pid_t pid)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    struct stat status;
    return stat(pool_format(pool, "/proc/%d/task", pid), &status) == 0 &&
           status.st_nlink > LINKS_WITH_ONE_THREAD;
}

const char *procfs_command_line(struct pool *pool, pid_t pid, size_t *length, const char **folder)
{
    const char *tried = pool_format(pool, "/proc/%d", pid);
    const char *line = read_text(pool, tried, "cmdline", length);
    if (line && *length == 0 && has_several_threads(pool, pid)) {
        GPtrArray *threads = list_threads(pool, pid);
        for (guint i = 0; i < threads->len && *length == 0; i++) {
            tried = pool_format(pool, "/proc/%d/task/%s", pid, (char *)threads->pdata[i]);
            line = read_text(pool, tried, "cmdline", length);
        }
    }
    if (folder)
        *folder = tried;
    return *length > 0 ? line : NULL;
}

void procfs_add_children(struct pool *pool, GArray *pids, pid_t pid, pid_t tid)
{
    char *at = read_text(pool, pool_format(pool, "/proc/%d/task/%d", pid, tid), "children", NULL);
    for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
        g_array_append_val(pids, child);
}

bool procfs_is_running(pid_t pid)
{
    struct pool pool = {0};
    const char *line = read_text(&pool, pool_format(&pool, "/proc/%d", pid), "stat", NULL);
    const char *name_end = line ? strrchr(line, ')') : NULL;
    bool is_running =
        name_end && (!g_str_has_prefix(name_end, ") Z") || has_several_threads(&pool, pid));
    pool_clear(&pool);
    return is_running;
}

GHashTable *procfs_set_of(const GArray *pids)
{
    GHashTable *set = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pids->len; i++)
        g_hash_table_add(set, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
    return set;
}

void procfs_add_descendants(struct pool *pool, GArray *pids, GHashTable *left_out)
{
    g_autoptr(GHashTable) known = procfs_set_of(pids);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        GArray *children = pool_array(pool, sizeof(pid_t));
        GPtrArray *threads = list_threads(pool, pid);
        FOR_EACH (const char, tid, threads)
            procfs_add_children(pool, children, pid, procfs_parse_pid(tid));
        for (guint j = 0; j < children->len; j++) {
            pid_t child = g_array_index(children, pid_t, j);
            if (!(left_out && g_hash_table_contains(left_out, GINT_TO_POINTER(child))) &&
                g_hash_table_add(known, GINT_TO_POINTER(child)))
                g_array_append_val(pids, child);
        }
    }
}

pid_t procfs_last_pid(struct pool *pool)
{
    const char *text = read_text(pool, "/proc", "loadavg", NULL);
    const char *last_word = text ? strrchr(text, ' ') : NULL;
    return last_word ? procfs_parse_pid(last_word) : 0;
}
