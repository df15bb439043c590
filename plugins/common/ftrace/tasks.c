#include "common/ftrace/tasks.h"

#include <pavcore/helpers.h>
#include <signal.h>

#define FIRST_PRUNING 65536

void tasks_init(struct tasks *tasks, bool live)
{
    *tasks = (struct tasks){.live = live,
                            .by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            .prune_at = FIRST_PRUNING};
}

void tasks_clear(struct tasks *tasks)
{
    g_clear_pointer(&tasks->by_tid, g_hash_table_unref);
}

static gboolean has_exited(gpointer tid, gpointer task, gpointer unused)
{
    return kill(GPOINTER_TO_INT(tid), 0) != 0;
}

static struct task *add_task(struct tasks *tasks, struct task task)
{
    if (tasks->live && g_hash_table_size(tasks->by_tid) >= tasks->prune_at) {
        g_hash_table_foreach_remove(tasks->by_tid, has_exited, NULL);
        tasks->prune_at = g_hash_table_size(tasks->by_tid) + FIRST_PRUNING;
    }
    tasks->latest = g_memdup2(&task, sizeof task);
    g_hash_table_insert(tasks->by_tid, GINT_TO_POINTER(task.tid), tasks->latest);
    return tasks->latest;
}

static void read_status(struct task *task)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", task->tid);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return;
    char *rest = status;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (g_str_has_prefix(line, "Name:\t"))
            g_strlcpy(task->name, line + strlen("Name:\t"), sizeof task->name);
        else if (g_str_has_prefix(line, "Tgid:\t"))
            task->pid = (int32_t)g_ascii_strtoll(line + strlen("Tgid:\t"), NULL, 10);
    }
}

static void check_wanted(struct tasks *tasks, struct task *task)
{
    /* The kernel keeps only the start of a name. */
    if (tasks->wanted_name)
        task->followed |= strncmp(tasks->wanted_name, task->name, sizeof task->name - 1) == 0 ||
                          pav_process_matches(tasks->wanted_name, task->name, NULL);
    else
        task->followed |= !tasks->selective || (task->pid && task->pid == tasks->wanted_pid);
    tasks->any_followed |= task->followed;
}

struct task *tasks_look_up(struct tasks *tasks, int32_t tid)
{
    tasks->latest = g_hash_table_lookup(tasks->by_tid, GINT_TO_POINTER(tid));
    if (tasks->latest)
        return tasks->latest;
    struct task *task = add_task(tasks, (struct task){.tid = tid, .pid = tid});
    const char *name = tasks->recorded_name ? tasks->recorded_name(tasks->context, tid) : NULL;
    if (tid == 0 || name)
        g_strlcpy(task->name, tid ? name : "swapper", sizeof task->name);
    else if (tasks->live)
        read_status(task);
    check_wanted(tasks, task);
    return task;
}

struct task *tasks_fork(struct tasks *tasks, int32_t parent, int32_t child, bool is_thread)
{
    struct task task = *tasks_get(tasks, parent);
    task.tid = child;
    task.pid = is_thread ? task.pid : child;
    task.maps_read = 0;
    check_wanted(tasks, &task);
    return add_task(tasks, task);
}

void tasks_rename(struct tasks *tasks, struct task *task, const char *name)
{
    g_strlcpy(task->name, name, sizeof task->name);
    check_wanted(tasks, task);
}
