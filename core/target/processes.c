#include "target/processes.h"

#include "target/procfs.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

struct process {
    pid_t pid;
    enum relation relation;
    int fd; /* A pidfd, which cannot come to mean another process; -1 unless it is named. */
    guint number;
};

struct processes {
    GMutex lock;
    GArray *list;
    GHashTable *pids;
    guint n_found; /* Ever; it numbers them. */
};

static struct process *process_at(const struct processes *processes, guint index)
{
    return &g_array_index(processes->list, struct process, index);
}

static void forget(struct processes *processes, guint index)
{
    const struct process *process = process_at(processes, index);
    if (process->fd >= 0)
        close(process->fd);
    g_hash_table_remove(processes->pids, GINT_TO_POINTER(process->pid));
    g_array_remove_index(processes->list, index);
}

static void processes_free(void *pointer)
{
    struct processes *processes = pointer;
    for (guint i = processes->list->len; i-- > 0;)
        forget(processes, i);
    g_array_unref(processes->list);
    g_hash_table_unref(processes->pids);
    g_free(processes);
}

struct processes *processes_new(struct pool *pool)
{
    struct processes *processes = pool_adopt(pool, g_new0(struct processes, 1), processes_free);
    processes->list = g_array_new(FALSE, FALSE, sizeof(struct process));
    processes->pids = g_hash_table_new(NULL, NULL);
    return processes;
}

static bool has_exited(int pidfd)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) > 0;
}

static int open_pidfd(pid_t pid)
{
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 || !has_exited(fd))
        return fd;
    close(fd);
    errno = ESRCH;
    return -1;
}

bool processes_add(struct processes *processes, pid_t pid, enum relation relation)
{
    LOCK_SCOPE(&processes->lock);
    if (g_hash_table_contains(processes->pids, GINT_TO_POINTER(pid)))
        return true;
    int fd = relation == RELATION_NAMED ? open_pidfd(pid) : -1;
    if (relation == RELATION_NAMED && fd < 0)
        return false;
    struct process process = {pid, relation, fd, ++processes->n_found};
    g_array_append_val(processes->list, process);
    g_hash_table_add(processes->pids, GINT_TO_POINTER(pid));
    return true;
}

void processes_add_all(struct processes *processes, const GArray *pids, enum relation relation)
{
    for (guint i = 0; i < pids->len; i++)
        processes_add(processes, g_array_index(pids, pid_t, i), relation);
}

void processes_keep(struct processes *processes, const GArray *pids)
{
    g_autoptr(GHashTable) kept = procfs_set_of(pids);
    LOCK_SCOPE(&processes->lock);
    for (guint i = processes->list->len; i-- > 0;) {
        const struct process *process = process_at(processes, i);
        if (process->fd < 0 && !g_hash_table_contains(kept, GINT_TO_POINTER(process->pid)))
            forget(processes, i);
    }
}

bool processes_are_alive(struct processes *processes)
{
    LOCK_SCOPE(&processes->lock);
    bool is_any_alive = false;
    for (guint i = processes->list->len; i-- > 0;) {
        int fd = process_at(processes, i)->fd;
        if (fd >= 0 && has_exited(fd))
            forget(processes, i);
        else
            is_any_alive |= fd >= 0;
    }
    /* There may be thousands of these, so they get no descriptor, and are asked only now. */
    for (guint i = processes->list->len; i-- > 0 && !is_any_alive;) {
        const struct process *process = process_at(processes, i);
        if (process->relation != RELATION_DESCENDANT)
            continue;
        is_any_alive = procfs_is_running(process->pid);
        if (!is_any_alive)
            forget(processes, i);
    }
    return is_any_alive;
}

GArray *processes_list(struct processes *processes, struct pool *pool)
{
    GArray *pids = pool_array(pool, sizeof(pid_t));
    LOCK_SCOPE(&processes->lock);
    for (guint i = 0; i < processes->list->len; i++)
        g_array_append_val(pids, process_at(processes, i)->pid);
    return pids;
}

pid_t processes_next(struct processes *processes, guint *last)
{
    LOCK_SCOPE(&processes->lock);
    guint first = processes->list->len;
    while (first > 0 && process_at(processes, first - 1)->number > *last)
        first--;
    if (first == processes->list->len)
        return 0;
    *last = process_at(processes, first)->number;
    return process_at(processes, first)->pid;
}
