#include "lookout.h"

#include "common/perf/tasks.h"

struct sighting {
    int64_t time;
    uint8_t *record;
};

struct lookout {
    struct session *session;
    struct probes *probes;
    GArray *sightings;
    /* The threads that may have swapped events before they were anchored (see layer.h), and when
     * the last of them was. */
    GHashTable *exposed;
    int64_t exposed_until;
    bool has_warned;
    int64_t started_at;
    int32_t latest_exec;
    GHashTable *told_causes;
};

bool is_outsiders_record(const struct session *session, const uint8_t *record)
{
    return tasks_take_type(record_type(record)) && session->target &&
           session->plan->self->run->target != PAV_TARGET_MACHINE &&
           !target_set_has(session->target, (int32_t)load_u32(record + RECORD_HEADER_SIZE));
}

static void take_record(void *context, const uint8_t *record, int64_t time)
{
    struct lookout *lookout = context;
    if (is_outsiders_record(lookout->session, record))
        return;
    struct sighting sighting = {time, g_memdup2(record, record_size(record))};
    g_array_append_val(lookout->sightings, sighting);
}

static void clear_sighting(void *sighting)
{
    g_free(((struct sighting *)sighting)->record);
}

struct lookout *lookout_new(struct session *session, struct probes *probes)
{
    struct lookout *lookout = g_new(struct lookout, 1);
    *lookout = (struct lookout){
        .session = session,
        .probes = probes,
        .sightings = g_array_new(FALSE, FALSE, sizeof(struct sighting)),
        .exposed = g_hash_table_new(NULL, NULL),
        .started_at = pav_now(),
        .told_causes = g_hash_table_new(NULL, NULL),
    };
    g_array_set_clear_func(lookout->sightings, clear_sighting);
    for (guint i = 0; i < session->cpus->len; i++) {
        struct ring *ring = g_array_index(session->cpus, struct cpu, i).rings[RING_TASKS];
        ring->preview = take_record;
        ring->preview_context = lookout;
    }
    return lookout;
}

void lookout_free(struct lookout *lookout)
{
    if (!lookout)
        return;
    g_array_unref(lookout->sightings);
    g_hash_table_unref(lookout->exposed);
    g_hash_table_unref(lookout->told_causes);
    g_free(lookout);
}

static void warn(struct lookout *lookout, const char *cause)
{
    if (!lookout->has_warned)
        pav_log(lookout->session->plan->self, PAV_LOG_WARNING,
                "calls of probed functions may have been missed: %s. From Linux 6.12 on that does "
                "no harm, nor does it with the tracefs source",
                cause);
    lookout->has_warned = true;
}

static void warn_of_failure(struct lookout *lookout, GError *error)
{
    if (error && g_hash_table_add(lookout->told_causes, NULL))
        pav_log(lookout->session->plan->self, PAV_LOG_WARNING,
                "calls of probed functions may be missed: %s", error->message);
}

void lookout_warn_of_delay(struct lookout *lookout, int32_t pid, const char *cause)
{
    if (g_hash_table_add(lookout->told_causes, (void *)cause))
        pav_log(lookout->session->plan->self, PAV_LOG_WARNING,
                "the first calls of probed functions in pid %d, and in others like it, may have "
                "been missed: %s",
                pid, cause);
}

/* The kernel has made it a member, but it may have no breakpoints. */
static void catch_up(struct lookout *lookout, int32_t pid, int64_t time, const char *cause)
{
    g_autoptr(GError) error = NULL;
    session_add_threads(lookout->session, pid, &error);
    warn_of_failure(lookout, error);
    if (cause && time > lookout->started_at)
        lookout_warn_of_delay(lookout, pid, cause);
}

/* With BPF there is a record of every birth, also where nothing was inherited. */
static void take_bare_birth(struct lookout *lookout, const struct task_record *task, int64_t time)
{
    struct session *session = lookout->session;
    struct roster_process *parent = roster_process(session->roster, task->parent_pid);
    const struct roster_thread *forker = roster_thread(session->roster, task->parent_tid);
    bool is_thread = task->pid == task->parent_pid;
    if (roster_thread(session->roster, task->tid) || (is_thread && parent && parent->is_partial))
        return;
    if (!parent)
        catch_up(lookout, task->pid, time, LOOKOUT_CAME_FROM_OUTSIDE);
    else if (parent->is_partial && (!forker || time < forker->attached_at))
        catch_up(lookout, task->pid, time,
                 "it was forked by a process that had very many threads when it was attached to");
    else
        catch_up(lookout, task->pid, time, NULL); /* Its parent was only just being attached to. */
}

static void take_birth(struct lookout *lookout, const struct task_record *task, int64_t time)
{
    struct session *session = lookout->session;
    /* An earlier thread with this id may have left the cgroup, or its exit been lost. */
    const struct roster_thread *namesake = roster_thread(session->roster, task->tid);
    if (namesake && namesake->attached_at < time)
        session_forget_thread(session, task->tid, NULL);
    const struct roster_thread *parent = roster_thread(session->roster, task->parent_tid);
    /* A second holder of breakpoints does no harm, but a second source of rows might. */
    int64_t doubt = session_needs_every_thread(session) ? 0 : FORK_TIME;
    if (session->target && (!parent || time - doubt < parent->attached_at)) {
        take_bare_birth(lookout, task, time);
        return;
    }
    int64_t parent_anchored_at = parent ? parent->anchored_at : INT64_MAX;
    g_autoptr(GError) error = NULL;
    if (!session_add_child(session, task, time, &error))
        warn(lookout, error->message);
    if (!session->needs_anchors || time > parent_anchored_at)
        return;
    g_hash_table_add(lookout->exposed, GINT_TO_POINTER(task->parent_tid));
    g_hash_table_add(lookout->exposed, GINT_TO_POINTER(task->tid));
    /* Among the threads of one process a swap does no harm, as they share their breakpoints. */
    if (task->pid != task->parent_pid || time < lookout->exposed_until)
        lookout->exposed_until = pav_now();
}

static void take_exit(struct lookout *lookout, int32_t tid, int64_t time)
{
    g_autoptr(GError) error = NULL;
    session_forget_thread(lookout->session, tid, &error);
    warn_of_failure(lookout, error);
    if (g_hash_table_remove(lookout->exposed, GINT_TO_POINTER(tid)) &&
        time < lookout->exposed_until)
        warn(lookout, "new processes forked and exited faster than they could be followed");
}

/* A thread that calls exec takes over the id of the main thread, which has exited. */
static void take_exec(struct lookout *lookout, int32_t pid, int64_t time)
{
    struct session *session = lookout->session;
    const struct roster_process *process = roster_process(session->roster, pid);
    if (session->target && (!process || process->is_partial))
        return;
    session_add_child(session, &(struct task_record){.pid = pid, .tid = pid}, time, NULL);
    lookout->latest_exec = pid;
}

/* An exec that takes a thread's events away looks like an exit, until the program is mapped. */
static void take_mapping(struct lookout *lookout, const struct sighting *sighting)
{
    struct session *session = lookout->session;
    struct pav_mapping mapping;
    int32_t pid;
    if (!mmap_record_parse(&mapping, &pid, sighting->record))
        return;
    probes_note_mapping(lookout->probes, pid, &mapping);
    int32_t tid = (int32_t)load_u32(sighting->record + RECORD_HEADER_SIZE + sizeof pid);
    if (session->target && tid == pid && !roster_thread(session->roster, tid))
        catch_up(lookout, pid, sighting->time,
                 pid == lookout->latest_exec ? TASK_DETACHED_CAUSE : LOOKOUT_CAME_FROM_OUTSIDE);
}

static void take_sighting(struct lookout *lookout, const struct sighting *sighting)
{
    const uint8_t *record = sighting->record;
    struct task_record task;
    struct comm_record comm;
    switch (record_type(record)) {
    case PERF_RECORD_FORK:
        if (task_record_parse(&task, record))
            take_birth(lookout, &task, sighting->time);
        break;
    case PERF_RECORD_EXIT:
        if (task_record_parse(&task, record))
            take_exit(lookout, task.tid, sighting->time);
        break;
    case PERF_RECORD_COMM:
        if (record_misc(record) & PERF_RECORD_MISC_COMM_EXEC && comm_record_parse(&comm, record))
            take_exec(lookout, comm.pid, sighting->time);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(lookout, sighting);
        break;
    case PERF_RECORD_LOST:
        if (lookout->session->needs_anchors)
            warn(lookout, "records of new processes were lost");
        break;
    default:
        break;
    }
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = ((const struct sighting *)a)->time, right = ((const struct sighting *)b)->time;
    return (left > right) - (left < right);
}

void lookout_act(struct lookout *lookout)
{
    g_array_sort(lookout->sightings, compare_times);
    for (guint i = 0; i < lookout->sightings->len; i++)
        take_sighting(lookout, &g_array_index(lookout->sightings, struct sighting, i));
    g_array_set_size(lookout->sightings, 0);
}
