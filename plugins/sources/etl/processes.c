#include "processes.h"

/* One process's turn with a pid. */
struct life {
    uint64_t since; /* 0 if it began before the trace. */
    struct dotnet_process *process;
    bool selected;
};

struct pid {
    GArray *lives; /* The first is for whatever had the pid when the trace began. */
    bool has_runtime;
};

struct processes {
    GTree *pids;
};

static int compare_pids(const void *a, const void *b, void *unused)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

static struct life *life_at(const struct pid *pid, guint index)
{
    return &g_array_index(pid->lives, struct life, index);
}

static void pid_free(void *data)
{
    struct pid *pid = data;
    for (guint i = 0; i < pid->lives->len; i++)
        dotnet_process_free(life_at(pid, i)->process);
    g_array_unref(pid->lives);
    g_free(pid);
}

struct processes *processes_new(void)
{
    struct processes *processes = g_new(struct processes, 1);
    processes->pids = g_tree_new_full(compare_pids, NULL, NULL, pid_free);
    return processes;
}

void processes_free(struct processes *processes)
{
    g_tree_unref(processes->pids);
    g_free(processes);
}

static struct life *add_life(struct pid *pid, uint32_t number, uint64_t since)
{
    struct life life = {since, dotnet_process_new(number, NULL)};
    g_array_append_val(pid->lives, life);
    return life_at(pid, pid->lives->len - 1);
}

static struct pid *pid_numbered(struct processes *processes, uint32_t number)
{
    struct pid *pid = g_tree_lookup(processes->pids, GUINT_TO_POINTER(number));
    if (!pid) {
        pid = g_new0(struct pid, 1);
        pid->lives = g_array_new(false, false, sizeof(struct life));
        add_life(pid, number, 0);
        g_tree_insert(processes->pids, GUINT_TO_POINTER(number), pid);
    }
    return pid;
}

static struct life *life_during(const struct pid *pid, uint64_t ticks)
{
    struct life *best = life_at(pid, 0);
    for (guint i = 1; i < pid->lives->len; i++)
        if (life_at(pid, i)->since <= ticks && life_at(pid, i)->since >= best->since)
            best = life_at(pid, i);
    return best;
}

void processes_learn(struct processes *processes, const struct process_record *record,
                     uint64_t ticks)
{
    enum { MOST_LIVES = 4096 };
    struct pid *pid = pid_numbered(processes, record->pid);
    bool is_new = record->starts && pid->lives->len < MOST_LIVES;
    struct life *life = is_new ? add_life(pid, record->pid, ticks) : life_during(pid, ticks);
    dotnet_process_set_command(life->process, record->program, record->command_line);
}

void processes_note_runtime(struct processes *processes, uint32_t pid)
{
    pid_numbered(processes, pid)->has_runtime = true;
}

/* Leaves out the first life of a pid if there is no sign that anything lived it. */
static GPtrArray *runtime_lives(const struct processes *processes)
{
    GPtrArray *lives = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(processes->pids); node;
         node = g_tree_node_next(node)) {
        const struct pid *pid = g_tree_node_value(node);
        for (guint i = 0; i < pid->lives->len && pid->has_runtime; i++)
            if (life_at(pid, i)->process->name || pid->lives->len == 1)
                g_ptr_array_add(lives, life_at(pid, i));
    }
    return lives;
}

bool processes_select(struct processes *processes, struct pav_instance *self, GString *list)
{
    for (GTreeNode *node = g_tree_node_first(processes->pids); node;
         node = g_tree_node_next(node)) {
        const struct pid *pid = g_tree_node_value(node);
        for (guint i = 0; i < pid->lives->len; i++)
            life_at(pid, i)->selected =
                dotnet_process_is_selected(life_at(pid, i)->process, self->run);
    }
    g_autoptr(GPtrArray) lives = runtime_lives(processes);
    bool any = self->run->target != PAV_TARGET_PROCESS;
    for (guint i = 0; i < lives->len; i++) {
        struct life *life = lives->pdata[i];
        if (lives->len == 1 && self->run->process_name && !life->process->name) {
            pav_log(self, PAV_LOG_NOTE,
                    "the recording does not name its one .NET process, which is taken to be %s",
                    self->run->process_name);
            life->selected = true;
        }
        any |= life->selected;
        dotnet_process_list(life->process, list);
    }
    return any;
}

struct dotnet_process *processes_find(const struct processes *processes, uint32_t pid,
                                      uint64_t ticks)
{
    const struct pid *found = g_tree_lookup(processes->pids, GUINT_TO_POINTER(pid));
    const struct life *life = found ? life_during(found, ticks) : NULL;
    return life && life->selected ? life->process : NULL;
}
