/* Follows threads through fork, exec, renaming and exit. */
#include "threads.h"

#include <pavcore/helpers.h>

#include "stacks.h"

enum { MAX_EXITED = 4096 };

static void free_thread(void *thread)
{
    stacks_close_call(thread);
    g_free(thread);
}

void threads_init(struct threads *threads, bool live)
{
    threads->live = live;
    threads->by_tid = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
}

void threads_clear(struct threads *threads)
{
    g_hash_table_unref(threads->by_tid);
    g_queue_clear(&threads->exited);
    g_clear_pointer(&threads->selected, g_hash_table_unref);
}

static struct thread *add_thread(struct threads *threads, int32_t tid)
{
    struct thread *thread = g_new0(struct thread, 1);
    thread->tid = tid;
    g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), thread);
    return threads->latest = thread;
}

static void read_comm(struct thread *thread)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/comm", thread->tid);
    g_autofree char *text = NULL;
    gsize length;
    if (g_file_get_contents(path, &text, &length, NULL))
        g_strlcpy(thread->comm, text, MIN(length, COMM_SIZE)); /* Less the line feed. */
}

struct thread *threads_look_up(struct threads *threads, int32_t tid)
{
    struct thread *thread = g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
    if (thread)
        return threads->latest = thread;
    thread = add_thread(threads, tid);
    if (tid == 0)
        g_strlcpy(thread->comm, "swapper", COMM_SIZE);
    else if (threads->live)
        read_comm(thread);
    return thread;
}

static void set_selected(struct threads *threads, int32_t pid, bool selected)
{
    if (selected)
        g_hash_table_add(threads->selected, GINT_TO_POINTER(pid));
    else
        g_hash_table_remove(threads->selected, GINT_TO_POINTER(pid));
}

void threads_fork(struct threads *threads, const struct task_record *task)
{
    char comm[COMM_SIZE];
    memcpy(comm, threads_get(threads, task->parent_tid)->comm, COMM_SIZE);
    memcpy(add_thread(threads, task->tid)->comm, comm, COMM_SIZE);
    if (threads->wanted_name && task->pid != task->parent_pid)
        set_selected(threads, task->pid, threads_is_selected(threads, task->parent_pid));
}

void threads_exit(struct threads *threads, const struct task_record *task)
{
    threads_get(threads, task->tid)->exited = true;
    g_queue_push_tail(&threads->exited, GINT_TO_POINTER(task->tid));
    if (threads->exited.length <= MAX_EXITED)
        return;
    void *oldest = g_queue_pop_head(&threads->exited);
    const struct thread *thread = g_hash_table_lookup(threads->by_tid, oldest);
    if (thread && thread->exited) {
        g_hash_table_remove(threads->by_tid, oldest);
        threads->latest = NULL;
    }
}

static bool is_wanted_comm(const char *name, const char *comm)
{
    bool was_cut = strlen(comm) == COMM_SIZE - 1;
    return pav_process_matches(name, comm, NULL) || (was_cut && g_str_has_prefix(name, comm));
}

void threads_rename(struct threads *threads, const struct comm_record *comm, bool is_exec)
{
    struct thread *thread = threads_get(threads, comm->tid);
    g_strlcpy(thread->comm, comm->comm, COMM_SIZE);
    thread->exited = false;
    if (!threads->wanted_name || comm->pid != comm->tid)
        return;
    bool matches = is_wanted_comm(threads->wanted_name, thread->comm);
    if (matches || is_exec)
        set_selected(threads, comm->pid, matches);
}

void threads_map(struct threads *threads, int32_t pid, const char *path)
{
    if (threads->wanted_name && pav_process_matches(threads->wanted_name, path, NULL))
        set_selected(threads, pid, true);
}

void threads_select(struct threads *threads, int32_t pid, const char *name)
{
    threads->selected = g_hash_table_new(NULL, NULL);
    threads->wanted_pid = pid;
    threads->wanted_name = name;
}

bool threads_is_selected(const struct threads *threads, int32_t pid)
{
    if (!threads->selected)
        return true;
    return threads->wanted_name ? g_hash_table_contains(threads->selected, GINT_TO_POINTER(pid))
                                : pid == threads->wanted_pid;
}
