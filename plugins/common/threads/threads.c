/* Follows threads through fork, exec, renaming and exit. */
#include "threads.h"

#include <pavcore/helpers.h>

enum { MAX_EXITED = 4096 };

void threads_init(struct threads *threads, bool live, size_t thread_size,
                  GDestroyNotify free_thread)
{
    *threads = (struct threads){.live = live,
                                .thread_size = thread_size,
                                .by_tid = g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
}

void threads_clear(struct threads *threads)
{
    g_hash_table_unref(threads->by_tid);
    g_queue_clear(&threads->exited);
    g_clear_pointer(&threads->selected, g_hash_table_unref);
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

void threads_map(struct threads *threads, int32_t pid, const char *path)
{
    if (threads->wanted_name && pav_process_matches(threads->wanted_name, path, NULL))
        set_selected(threads, pid, true);
}

/* ---- Threads --------------------------------------------------------------------------------- */

static struct thread *add_thread(struct threads *threads, int32_t pid, int32_t tid)
{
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

struct thread *threads_look_up(struct threads *threads, int32_t tid)
{
    struct thread *thread = g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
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
    memcpy(comm, threads_get(threads, parent_tid)->comm, COMM_SIZE);
    memcpy(add_thread(threads, pid, tid)->comm, comm, COMM_SIZE);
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
    g_strlcpy(thread->comm, comm, COMM_SIZE);
    select_by_comm(threads, thread, is_exec);
}
