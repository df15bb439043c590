/* Finds the CPUs and threads to open the plan on. */
#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "attr.h"
#include "refusal.h"
#include "walking.h"

enum {
    /* A thread that is born during one scan is found by the next, unless it has inherited the
     * events. A program that starts threads all the time would keep us scanning for ever. */
    MAX_SCANS = 4,
    MAX_TRIES = 3,
    /* With BPF, one thread is enough to keep a process's breakpoints. The others only pass them on
     * to the processes that they fork. */
    MAX_HOLDERS = 64
};

#define LOCK_UNTIL_RETURN(session)                                                                 \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(session)->lock)

/* "0-3,8" */
static bool read_cpus(GArray *cpus, GError **error)
{
    g_autofree char *list = NULL;
    if (!g_file_get_contents("/sys/devices/system/cpu/online", &list, NULL, error))
        return false;
    for (char *rest = list; g_ascii_isdigit(*rest); rest += *rest == ',') {
        struct cpu cpu = {.number = (int)strtol(rest, &rest, 10)};
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : cpu.number;
        for (; cpu.number <= last; cpu.number++)
            g_array_append_val(cpus, cpu);
    }
    return true;
}

static void close_rings(void *data)
{
    struct cpu *cpu = data;
    for (size_t kind = 0; kind < N_RING_KINDS; kind++)
        g_clear_pointer(&cpu->rings[kind], ring_close);
}

/* Returns 0 or an errno. */
static int open_rings(struct session *session, size_t largest)
{
    for (guint i = 0; i < session->cpus->len; i++) {
        struct cpu *cpu = &g_array_index(session->cpus, struct cpu, i);
        for (size_t kind = 0; kind < N_RING_KINDS; kind++) {
            size_t size = MIN(session->plan->ring_sizes[kind], largest);
            bool is_prompt = kind == RING_TASKS && session->needs_anchors && !session->target;
            if (size && !cpu->rings[kind] &&
                !(cpu->rings[kind] = ring_open(kind, cpu->number, size, is_prompt)))
                return errno;
        }
    }
    return 0;
}

/* Opens those that are missing. Without root, locked memory is scarce: they then shrink until they
 * fit, all alike unless some are in use. */
static bool fit_rings(struct session *session, GError **error)
{
    enum { SMALLEST = 64 * 1024 };
    size_t largest = 0;
    for (size_t kind = 0; kind < N_RING_KINDS; kind++)
        largest = MAX(largest, session->plan->ring_sizes[kind]);
    int cause;
    while ((cause = open_rings(session, largest)) == ENOMEM && largest > SMALLEST) {
        for (guint i = 0; i < session->cpus->len && !session->uses_rings; i++)
            close_rings(&g_array_index(session->cpus, struct cpu, i));
        largest /= 2;
    }
    if (cause == 0)
        return true;
    g_autofree char *why = cause == ENOMEM
                               ? refusal_explain_memory((uint64_t)N_RING_KINDS * 2 * SMALLEST)
                               : attr_explain(&(struct perf_event_attr){0}, cause);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot open perf buffers: %s", why);
    return false;
}

bool session_needs_every_thread(const struct session *session)
{
    const struct plan *plan = session->plan;
    for (guint i = 0; i < plan->openings->len; i++) {
        const struct opening *opening = &g_array_index(plan->openings, struct opening, i);
        if (!opening->holds_breakpoints && opening_is_per_thread(plan, opening))
            return true;
    }
    return false;
}

static bool open_target_set(struct session *session, GError **error)
{
    struct plan *plan = session->plan;
    if (!(session->target = target_set_new(plan->self, error)))
        return false;
    session->bell = target_set_bell(session->target, session->has_probes);
    for (guint i = 0; i < plan->openings->len; i++) {
        struct opening *opening = &g_array_index(plan->openings, struct opening, i);
        if (opening_is_timer(opening) && plan->self->run->target == PAV_TARGET_PROCESS)
            opening->program = target_set_filter_fd(session->target);
    }
    walking_start(plan, session->target);
    return true;
}

bool session_open(struct session *session, struct plan *plan, bool has_probes, GError **error)
{
    const struct pav_run *run = plan->self->run;
    has_probes &= run->target != PAV_TARGET_MACHINE;
    *session = (struct session){
        .plan = plan,
        .cpus = g_array_new(FALSE, FALSE, sizeof(struct cpu)),
        .bell = -1,
        .roster = has_probes || (run->cgroup && !plan->uses_bpf) ? roster_new() : NULL,
        .needs_anchors = has_probes && !attachment_can_forbid_swaps(),
        .layers = g_ptr_array_new_with_free_func((GDestroyNotify)layer_free),
        .has_probes = has_probes,
    };
    g_array_set_clear_func(session->cpus, close_rings);
    struct layer *layer = layer_new(plan, session->cpus, NULL);
    g_ptr_array_add(session->layers, layer);
    if (!read_cpus(session->cpus, error) || (plan->uses_bpf && !open_target_set(session, error)) ||
        !fit_rings(session, error))
        return false;
    session->uses_rings = attachment_is_needed(plan, NULL, EVERY_THREAD);
    return layer_attach(layer, EVERY_THREAD, false, 0, error);
}

void session_close(struct session *session)
{
    g_clear_pointer(&session->layers, g_ptr_array_unref);
    g_clear_pointer(&session->roster, roster_free);
    g_clear_pointer(&session->cpus, g_array_unref);
    g_clear_pointer(&session->target, target_set_free);
}

/* ---- Threads --------------------------------------------------------------------------------- */

/* The numbers among a folder's names; none if it has gone. */
static GArray *list_ids(const char *path)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int32_t id = (int32_t)strtol(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

/* G_FILE_ERROR_NOENT means that the thread has gone. */
static bool attach_layer(struct session *session, struct layer *layer, int32_t tid, bool on_exec,
                         GError **error)
{
    if (layer->is_disarmed)
        return true;
    /* If this fails, so does what follows, with the reason. */
    if (session->needs_anchors)
        layer_anchor(layer, tid);
    for (int try = 1;; try++) {
        g_autoptr(GError) failure = NULL;
        if (layer_attach(layer, tid, on_exec, on_exec ? 0 : ++session->n_attached, &failure))
            return true;
        /* The kernel refuses to complete a group that the thread has just passed to a child. */
        if (failure->code != G_FILE_ERROR_INVAL || try == MAX_TRIES) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}

static bool attach_unless_gone(struct session *session, struct layer *layer, int32_t tid,
                               GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (attach_layer(session, layer, tid, false, &failure) || failure->code == G_FILE_ERROR_NOENT)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool attach(struct session *session, int32_t pid, int32_t tid, bool on_exec, GError **error)
{
    LOCK_UNTIL_RETURN(session);
    session->uses_rings = session->is_following = true;
    for (guint i = 0; i < session->layers->len; i++)
        if (!attach_layer(session, session->layers->pdata[i], tid, on_exec, error))
            return false;
    if (session->roster) {
        struct roster_thread *thread = roster_add(session->roster, pid, tid);
        roster_set_anchored(thread, pav_now());
        thread->attached_at = on_exec ? 0 : pav_now();
    }
    return true;
}

/* Without its main thread, the holders might all exit before others have taken over. */
static bool has_enough_holders(const struct session *session, const struct roster_process *process)
{
    return process && process->n_threads >= MAX_HOLDERS && !session_needs_every_thread(session) &&
           (process->is_partial || roster_thread(session->roster, process->pid));
}

/* A thread that has gone is no failure. */
static bool add_thread(struct session *session, int32_t pid, int32_t tid, bool *found,
                       GError **error)
{
    struct roster_process *process = roster_process(session->roster, pid);
    if (roster_thread(session->roster, tid)) {
        *found = true;
        return true;
    }
    if (has_enough_holders(session, process)) {
        *found = process->is_partial = true;
        return true;
    }
    g_autoptr(GError) failure = NULL;
    *found |= attach(session, pid, tid, false, &failure);
    if (!failure || failure->code == G_FILE_ERROR_NOENT)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool scan_threads(struct session *session, int32_t pid, bool is_new, bool *found,
                         GError **error)
{
    struct plan *plan = session->plan;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool found_more = true;
    for (int scan = 0; scan < MAX_SCANS && found_more; scan++) {
        g_autoptr(GArray) tids = list_ids(path);
        found_more = false;
        for (guint i = 0; i < tids->len; i++) {
            int32_t tid = g_array_index(tids, int32_t, i);
            if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)))
                continue;
            found_more = true;
            if (is_new && plan->profiler)
                profiler_expect_thread(plan->profiler, pid, tid);
            if (is_new)
                threads_look_up(&plan->stream->threads, tid); /* While it still has a name. */
            if (!add_thread(session, pid, tid, found, error))
                return false;
        }
    }
    return true;
}

bool session_add_threads(struct session *session, int32_t pid, GError **error)
{
    return scan_threads(session, pid, false, &(bool){false}, error);
}

static bool wants_anchor(const struct session *session, const struct roster_thread *thread)
{
    return thread->anchored_at == INT64_MAX &&
           (thread->process->n_anchored < MAX_HOLDERS || session_needs_every_thread(session));
}

bool session_add_child(struct session *session, const struct task_record *birth, int64_t time,
                       GError **error)
{
    LOCK_UNTIL_RETURN(session);
    int32_t tid = birth->tid;
    struct roster_thread *thread = roster_add(session->roster, birth->pid, tid);
    bool anchors = session->needs_anchors && wants_anchor(session, thread), is_complete = true;
    for (guint i = 0; i < session->layers->len && is_complete; i++) {
        struct layer *layer = session->layers->pdata[i];
        if (layer_missed_child(layer, birth->parent_tid, tid, time)) {
            is_complete = attach_unless_gone(session, layer, tid, error);
        } else if (anchors && !layer_anchor(layer, tid)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot follow thread %d (%s)",
                        tid, g_strerror(errno));
            is_complete = false;
        }
    }
    if (anchors)
        roster_set_anchored(thread, pav_now());
    return is_complete;
}

static void forget_thread(struct session *session, int32_t tid)
{
    LOCK_UNTIL_RETURN(session);
    roster_remove(session->roster, tid);
    for (guint i = 0; i < session->layers->len; i++)
        layer_forget_thread(session->layers->pdata[i], tid);
}

bool session_forget_thread(struct session *session, int32_t tid, GError **error)
{
    const struct roster_thread *thread = roster_thread(session->roster, tid);
    if (!thread)
        return true;
    struct roster_process before = *thread->process;
    forget_thread(session, tid);
    return !before.is_partial || before.n_threads > MAX_HOLDERS / 2 ||
           session_add_threads(session, before.pid, error);
}

/* ---- Probes ---------------------------------------------------------------------------------- */

static bool add_layer(struct session *session, const struct probe *probe, GError **error)
{
    LOCK_UNTIL_RETURN(session);
    if (!fit_rings(session, error))
        return false;
    struct layer *layer = layer_new(session->plan, session->cpus, probe);
    g_ptr_array_add(session->layers, layer);
    if (!layer_attach(layer, EVERY_THREAD, false, 0, error))
        return false;
    layer->is_late = session->is_following;
    g_autoptr(GList) tids =
        session->roster ? g_hash_table_get_keys(session->roster->threads) : NULL;
    for (const GList *link = tids; link; link = link->next)
        if (!attach_unless_gone(session, layer, GPOINTER_TO_INT(link->data), error))
            return false;
    return true;
}

bool session_arm(struct session *session, const struct probe *probe, GError **error)
{
    if (!add_layer(session, probe, error))
        return false;
    if (!session->roster || !session_needs_every_thread(session))
        return true;
    /* This may be the first probe that has to do without a BPF program. */
    g_autoptr(GList) processes = g_hash_table_get_values(session->roster->processes);
    for (const GList *link = processes; link; link = link->next) {
        const struct roster_process *process = link->data;
        if (process->is_partial && !session_add_threads(session, process->pid, error))
            return false;
    }
    return true;
}

void session_disarm(struct session *session, const struct probe *probe)
{
    LOCK_UNTIL_RETURN(session);
    for (guint i = 0; i < session->layers->len; i++) {
        struct layer *layer = session->layers->pdata[i];
        if (layer->probe == probe)
            layer_disarm(layer, session->dropped);
    }
}

/* ---- Targets --------------------------------------------------------------------------------- */

bool session_follow_command(struct session *session, int32_t pid, GError **error)
{
    return attach(session, pid, pid, true, error);
}

bool session_follow_process(struct session *session, int32_t pid, GError **error)
{
    if (roster_thread(session->roster, pid) && !session->target)
        return true; /* It has inherited its events. */
    bool found_any = false;
    if (!scan_threads(session, pid, true, &found_any, error))
        return false;
    if (!found_any) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "process %d has exited; give -p a running process, or its name", pid);
        return false;
    }
    if (session->plan->needs_mappings)
        pav_symbolizer_read_process(session->plan->stream->symbols, pid);
    blocked_look(session->plan->blocked, pid);
    return true;
}

void session_follow_machine(struct session *session)
{
    struct stream *stream = session->plan->stream;
    g_autoptr(GArray) pids = list_ids("/proc");
    for (guint i = 0; i < pids->len; i++) {
        int32_t pid = g_array_index(pids, int32_t, i);
        threads_look_up(&stream->threads, pid);
        if (session->plan->needs_mappings)
            pav_symbolizer_read_process(stream->symbols, pid);
        blocked_look(session->plan->blocked, pid);
    }
}

/* ---- Running --------------------------------------------------------------------------------- */

void session_drain(struct session *session)
{
    for (size_t kind = 0; kind < N_RING_KINDS; kind++) {
        for (guint i = 0; i < session->cpus->len; i++) {
            struct ring *ring = g_array_index(session->cpus, struct cpu, i).rings[kind];
            if (ring)
                ring_drain(ring, session->plan->stream);
        }
    }
    walkers_drain(session->plan->walkers, session->plan->stream->now);
}

void session_sweep(struct session *session)
{
    LOCK_UNTIL_RETURN(session);
    for (guint i = session->layers->len; i-- > 0;)
        if (layer_sweep(session->layers->pdata[i], session->dropped))
            g_ptr_array_remove_index(session->layers, i);
}

void session_stop(struct session *session)
{
    LOCK_UNTIL_RETURN(session);
    for (guint i = 0; i < session->layers->len; i++)
        layer_stop(session->layers->pdata[i], session->dropped);
}
