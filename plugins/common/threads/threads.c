/* Follows threads through fork, exec, renaming and exit. */
#include "threads.h"

#include <pavcore/helpers.h>

#include "common/symbols/process.h"

enum { MAX_EXITED = 4096 };

void threads_init(struct threads *threads, bool live, size_t thread_size,
                  GDestroyNotify free_thread)
{
    *threads = (struct threads){.live = live,
                                .thread_size = thread_size,
                                .by_tid = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                                .by_host_tid = g_hash_table_new(NULL, NULL)};
}

void threads_clear(struct threads *threads)
{
    g_hash_table_unref(threads->by_tid);
    g_hash_table_unref(threads->by_host_tid);
    g_queue_clear(&threads->exited);
    g_clear_pointer(&threads->selected, g_hash_table_unref);
}

static struct thread *find_thread(const struct threads *threads, int32_t tid)
{
    return g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
}

/* ---- Selection ------------------------------------------------------------------------------- */

static void set_selected(struct threads *threads, int32_t pid, bool selected)
{
    if (!threads->selected)
        threads->selected = g_hash_table_new(NULL, NULL);
    if (selected)
        g_hash_table_add(threads->selected, GINT_TO_POINTER(pid));
    else
        g_hash_table_remove(threads->selected, GINT_TO_POINTER(pid));
}

void threads_select(struct threads *threads, int32_t pid, const char *name)
{
    threads->wanted_name = name;
    threads->selects_children = name != NULL;
    set_selected(threads, pid, name == NULL);
}

void threads_select_family(struct threads *threads, int32_t pid)
{
    threads->selects_children = true;
    set_selected(threads, pid, true);
}

static bool is_wanted_comm(const char *name, const char *comm)
{
    bool was_cut = strlen(comm) == COMM_SIZE - 1;
    return pav_process_matches(name, comm, NULL) || (was_cut && g_str_has_prefix(name, comm));
}

static void select_by_comm(struct threads *threads, const struct thread *thread, bool is_exec)
{
    if (!threads->wanted_name || thread->pid != thread->tid)
        return;
    bool matches = is_wanted_comm(threads->wanted_name, thread->comm);
    if (matches || is_exec)
        set_selected(threads, thread->pid, matches);
}

bool threads_map(struct threads *threads, int32_t pid, const char *path)
{
    if (threads->wanted_name && pav_process_matches(threads->wanted_name, path, NULL))
        set_selected(threads, pid, true);
    struct thread *thread = find_thread(threads, pid);
    if (!thread || !thread->awaits_mapping)
        return false;
    bool had_exited = thread->exited;
    thread->awaits_mapping = thread->exited = false;
    return had_exited;
}

/* ---- The host's ids -------------------------------------------------------------------------- */

int32_t threads_local_tid(const struct threads *threads, int32_t host_tid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(threads->by_host_tid, GINT_TO_POINTER(host_tid)));
}

static void forget_host_tid(struct threads *threads, const struct thread *thread)
{
    if (thread && thread->host_tid && threads_local_tid(threads, thread->host_tid) == thread->tid)
        g_hash_table_remove(threads->by_host_tid, GINT_TO_POINTER(thread->host_tid));
}

void threads_learn_host_tid(struct threads *threads, int32_t tid, int32_t host_tid)
{
    struct thread *thread = threads_get(threads, tid);
    forget_host_tid(threads, thread);
    thread->host_tid = host_tid;
    g_hash_table_insert(threads->by_host_tid, GINT_TO_POINTER(host_tid), GINT_TO_POINTER(tid));
}

/* ---- Threads --------------------------------------------------------------------------------- */

static struct thread *add_thread(struct threads *threads, int32_t pid, int32_t tid)
{
    forget_host_tid(threads, find_thread(threads, tid));
    struct thread *thread = g_malloc0(threads->thread_size);
    thread->pid = pid;
    thread->tid = tid;
    g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), thread);
    return threads->latest = thread;
}

static void read_status(struct thread *thread)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", thread->tid);
    g_autofree char *status = NULL;
    g_file_get_contents(path, &status, NULL, NULL);
    char *rest = status;
    for (char *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, "\t");
        if (value && g_str_equal(key, "Name:")) {
            g_autofree char *unescaped = g_strcompress(value);
            g_strlcpy(thread->comm, unescaped, COMM_SIZE);
        } else if (value && g_str_equal(key, "Tgid:")) {
            thread->pid = (int32_t)g_ascii_strtoll(value, NULL, 10);
        }
    }
}

char *threads_read_cgroup(int32_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", tid);
    g_autofree char *lines = NULL;
    g_file_get_contents(path, &lines, NULL, NULL);
    char *rest = lines;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (g_str_has_prefix(line, "0::/"))
            return g_strdup(strchr(line, '/'));
    return NULL;
}

struct thread *threads_look_up(struct threads *threads, int32_t tid)
{
    struct thread *thread = find_thread(threads, tid);
    if (thread)
        return threads->latest = thread;
    thread = add_thread(threads, tid, tid);
    if (tid == 0) {
        g_strlcpy(thread->comm, "swapper", COMM_SIZE);
    } else if (threads->live) {
        read_status(thread);
    } else if (threads->recorded_name) {
        const char *name = threads->recorded_name(threads->context, tid);
        g_strlcpy(thread->comm, name ? name : "", COMM_SIZE);
    }
    select_by_comm(threads, thread, false);
    return thread;
}

void threads_fork(struct threads *threads, int32_t parent_pid, int32_t parent_tid, int32_t pid,
                  int32_t tid)
{
    char comm[COMM_SIZE];
    struct thread *parent = threads_get(threads, parent_tid);
    parent->latest_child = tid;
    memcpy(comm, parent->comm, COMM_SIZE);
    struct thread *child = add_thread(threads, pid, tid);
    memcpy(child->comm, comm, COMM_SIZE);
    child->born = threads->live ? uptime_now() : 0;
    if (threads->selects_children && pid != parent_pid)
        set_selected(threads, pid, threads_is_selected(threads, parent_pid));
}

void threads_exit(struct threads *threads, int32_t tid)
{
    threads_get(threads, tid)->exited = true;
    g_queue_push_tail(&threads->exited, GINT_TO_POINTER(tid));
    if (threads->exited.length <= MAX_EXITED)
        return;
    void *oldest = g_queue_pop_head(&threads->exited);
    const struct thread *thread = g_hash_table_lookup(threads->by_tid, oldest);
    if (thread && thread->exited) {
        forget_host_tid(threads, thread);
        g_hash_table_remove(threads->by_tid, oldest);
        threads->latest = NULL;
    }
}

void threads_rename(struct threads *threads, int32_t pid, int32_t tid, const char *comm,
                    bool is_exec)
{
    struct thread *thread = threads_get(threads, tid);
    thread->pid = pid;
    thread->exited = false;
    thread->awaits_mapping = is_exec;
    g_strlcpy(thread->comm, comm, COMM_SIZE);
    select_by_comm(threads, thread, is_exec);
}

void threads_keep_children(const struct threads *threads, struct pav_instance *self)
{
    if (self->run->target != PAV_TARGET_PROCESS || self->run->cgroup)
        return;
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, threads->by_tid);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct thread *thread = value;
        if (!thread->born || thread->exited ||
            !g_hash_table_add(tried, GINT_TO_POINTER(thread->pid)))
            continue;
        /* If the record of its exit was lost, the pid may be a stranger's by now. */
        int64_t started = process_start_time(thread->pid);
        if (started && started <= thread->born)
            self->host->keep_process(self, thread->pid);
    }
}
