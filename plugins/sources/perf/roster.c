#include "roster.h"

struct roster *roster_new(void)
{
    struct roster *roster = g_new(struct roster, 1);
    roster->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    roster->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return roster;
}

void roster_free(struct roster *roster)
{
    g_hash_table_unref(roster->threads);
    g_hash_table_unref(roster->processes);
    g_free(roster);
}

struct roster_thread *roster_add(struct roster *roster, int32_t pid, int32_t tid)
{
    struct roster_thread *thread = roster_thread(roster, tid);
    if (thread)
        return thread;
    struct roster_process *process = roster_process(roster, pid);
    if (!process) {
        process = g_new0(struct roster_process, 1);
        process->pid = pid;
        g_hash_table_insert(roster->processes, GINT_TO_POINTER(pid), process);
    }
    process->n_threads++;
    thread = g_new(struct roster_thread, 1);
    *thread = (struct roster_thread){.process = process, .anchored_at = INT64_MAX};
    g_hash_table_insert(roster->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

void roster_set_anchored(struct roster_thread *thread, int64_t time)
{
    thread->process->n_anchored += thread->anchored_at == INT64_MAX;
    thread->anchored_at = time;
}

void roster_remove(struct roster *roster, int32_t tid)
{
    const struct roster_thread *thread = roster_thread(roster, tid);
    if (!thread)
        return;
    struct roster_process *process = thread->process;
    process->n_anchored -= thread->anchored_at != INT64_MAX;
    g_hash_table_remove(roster->threads, GINT_TO_POINTER(tid));
    if (--process->n_threads == 0)
        g_hash_table_remove(roster->processes, GINT_TO_POINTER(process->pid));
}

struct roster_thread *roster_thread(const struct roster *roster, int32_t tid)
{
    return roster ? g_hash_table_lookup(roster->threads, GINT_TO_POINTER(tid)) : NULL;
}

struct roster_process *roster_process(const struct roster *roster, int32_t pid)
{
    return roster ? g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid)) : NULL;
}
