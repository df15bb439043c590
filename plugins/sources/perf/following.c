#include "following.h"

#include "walking.h"

/* Those that the session has to open events on. With BPF, the kernel knows best who they are. */
static GArray *list_newcomers(struct following *following, GError **error)
{
    struct session *session = following->session;
    struct pav_instance *self = session->plan->self;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t pid;
         self->run->target == PAV_TARGET_PROCESS && (pid = self->host->next_process(self));) {
        probes_add_process(following->probes, pid);
        walking_expect(session->plan, pid);
        g_array_append_val(pids, pid);
    }
    if (!session->target)
        return g_steal_pointer(&pids);
    return target_set_add(session->target, (const int32_t *)(void *)pids->data, pids->len, error)
               ? target_set_take_joined(session->target)
               : NULL;
}

/* Any process may have gone but the one that was asked for by its pid. */
static bool follow(struct following *following, int32_t pid, GError **error)
{
    const struct pav_run *run = following->session->plan->self->run;
    bool may_be_gone =
        pid != run->pid || run->process_name || run->flags & (PAV_RUN_FOLLOW | PAV_RUN_CHILDREN);
    g_autoptr(GError) failure = NULL;
    if (session_follow_process(following->session, pid, &failure) ||
        (failure->code == G_FILE_ERROR_NOENT && may_be_gone))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* The core looks for more children once it has given all that it knew. */
static bool follow_processes(struct following *following, GError **error)
{
    enum { MAX_ROUNDS = 8 };
    for (int round = 0; round < MAX_ROUNDS; round++) {
        g_autoptr(GArray) pids = list_newcomers(following, error);
        if (!pids)
            return false;
        for (guint i = 0; i < pids->len; i++)
            if (!follow(following, g_array_index(pids, int32_t, i), error))
                return false;
        if (pids->len == 0)
            break;
    }
    return true;
}

static bool follow_target(struct following *following, GError **error)
{
    struct session *session = following->session;
    const struct pav_run *run = session->plan->self->run;
    switch (run->target) {
    case PAV_TARGET_COMMAND:
        return session_follow_command(session, run->pid, error);
    case PAV_TARGET_MACHINE:
        session_follow_machine(session);
        return true;
    default:
        return follow_processes(following, error);
    }
}

bool following_start(struct following *following, struct session *session, struct probes *probes,
                     GError **error)
{
    *following = (struct following){session, probes};
    struct pav_instance *self = session->plan->self;
    if (self->run->cgroup && !session->target)
        pav_log(self, PAV_LOG_WARNING,
                "without BPF, a process that enters the cgroup from outside is found only after a "
                "moment, or not at all if it is brief, and one that leaves is still watched");
    if (!follow_target(following, error))
        return false;
    if (session->roster)
        following->lookout = lookout_new(session, probes);
    return true;
}

void following_clear(struct following *following)
{
    g_clear_pointer(&following->lookout, lookout_free);
}

void following_drain(struct following *following)
{
    session_drain(following->session);
    if (following->lookout)
        lookout_act(following->lookout);
}

static void warn_of_delay(struct following *following, int32_t pid)
{
    struct session *session = following->session;
    if (following->lookout)
        lookout_warn_of_delay(following->lookout, pid, LOOKOUT_CAME_FROM_OUTSIDE);
    if (!session_needs_every_thread(session) || following->has_warned)
        return;
    following->has_warned = true;
    pav_log(session->plan->self, PAV_LOG_WARNING,
            "pid %d has entered the cgroup; events that are opened on each thread, such as faults "
            "and profiles, miss the first moment of such a process",
            pid);
}

/* Each is given only once, so one that fails must not keep us from the rest. */
static void follow_newcomers(struct following *following, const GArray *pids)
{
    enum { MAX_WARNINGS = 16 };
    struct pav_instance *self = following->session->plan->self;
    for (guint i = 0; i < pids->len; i++) {
        int32_t pid = g_array_index(pids, int32_t, i);
        g_autoptr(GError) error = NULL;
        if (follow(following, pid, &error))
            continue;
        pav_count(self->host->counter(self, "lost-processes"), 1);
        if (following->n_failures++ < MAX_WARNINGS)
            pav_log(self, PAV_LOG_WARNING, "pid %d is not watched in full: %s", pid,
                    error->message);
    }
}

void following_update(struct following *following)
{
    struct session *session = following->session;
    struct pav_instance *self = session->plan->self;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) pids = list_newcomers(following, &error);
    if (pids && pids->len > 0) {
        following_drain(following); /* To learn which of them have inherited their events. */
        follow_newcomers(following, pids);
        if (self->run->cgroup && session->target)
            warn_of_delay(following, g_array_index(pids, int32_t, 0));
    }
    if (error)
        pav_log(self, PAV_LOG_WARNING, "%s", error->message);
}
