#include "live.h"

#include "session.h"

#include <poll.h>

enum { TICK_MS = 50 };
enum { STOP_SLOT, PORT_SLOT, FIRST_SESSION_SLOT };

struct live {
    struct session_context context;
    struct port *port;
    GPtrArray *sessions;
    GArray *waiting; /* The pids that are yet to be attached. */
    char *failure;   /* The latest reason why one could not be. */
    bool ever_attached;
    bool stopping;
    int64_t next_tick;
};

static struct session *session_at(const struct live *live, guint index)
{
    return live->sessions->pdata[index];
}

/* ---- Attaching ------------------------------------------------------------------------------- */

/* The latest failure is held back, to be the run's error if no process is ever attached. */
static void warn_of_failure(struct live *live)
{
    if (live->failure)
        pav_log(live->context.self, PAV_LOG_WARNING, "%s", live->failure);
    g_clear_pointer(&live->failure, g_free);
}

static void note_failure(struct live *live, int pid, const GError *error)
{
    warn_of_failure(live);
    live->failure = g_strdup_printf("cannot watch process %d: %s", pid, error->message);
    if (live->ever_attached || live->port)
        warn_of_failure(live);
}

static struct session *attach(struct live *live, int pid, GError **error)
{
    struct session *session = session_open(&live->context, pid, error);
    if (session) {
        g_ptr_array_add(live->sessions, session);
        live->ever_attached = true;
        warn_of_failure(live);
    }
    return session;
}

static void attach_starting(void *context, int pid)
{
    struct live *live = context;
    g_autoptr(GError) error = NULL;
    if (!live->stopping && !attach(live, pid, &error))
        note_failure(live, pid, error);
}

/* Returns false if it is worth trying again. */
static bool attach_running(struct live *live, int pid)
{
    g_autoptr(GError) error = NULL;
    struct session *session = attach(live, pid, &error);
    if (!session) {
        if (endpoint_may_appear(pid, error) && !pav_wait_for_stop(live->context.self, 0))
            return false;
        note_failure(live, pid, error);
        return true;
    }
    /* Now rather than at the first finding, after which the process may not live long. */
    if (live->context.demand->stacks)
        rundown_take(session->rundown, session->trace.methods);
    g_autoptr(GString) name = g_string_new(NULL);
    dotnet_process_list(session->trace.process, name);
    pav_log(live->context.self, PAV_LOG_NOTE, "attached to %s", name->str);
    return true;
}

static void attach_targets(struct live *live)
{
    struct pav_instance *self = live->context.self;
    for (int pid; (pid = self->host->next_process(self));)
        g_array_append_val(live->waiting, pid);
    for (guint i = live->waiting->len; i-- > 0;)
        if (attach_running(live, g_array_index(live->waiting, int, i)))
            g_array_remove_index(live->waiting, i);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static void stop_sessions(struct live *live)
{
    if (live->stopping)
        return;
    if (!live->port)
        attach_targets(live); /* So that those which are still waiting get their message. */
    live->stopping = true;
    for (guint i = 0; i < live->sessions->len; i++)
        session_stop(session_at(live, i));
}

static void poll_once(struct live *live)
{
    guint n_sessions = live->sessions->len;
    g_autofree struct pollfd *fds = g_new(struct pollfd, FIRST_SESSION_SLOT + n_sessions);
    fds[STOP_SLOT] =
        (struct pollfd){live->stopping ? -1 : live->context.self->run->stop_fd, POLLIN};
    fds[PORT_SLOT] = (struct pollfd){live->port ? port_fd(live->port) : -1, POLLIN};
    for (guint i = 0; i < n_sessions; i++)
        fds[FIRST_SESSION_SLOT + i] = (struct pollfd){session_at(live, i)->ipc.fd, POLLIN};
    if (poll(fds, FIRST_SESSION_SLOT + n_sessions, TICK_MS) <= 0)
        return;

    for (guint i = 0; i < n_sessions; i++)
        if (fds[FIRST_SESSION_SLOT + i].revents)
            session_read(session_at(live, i));
    if (fds[STOP_SLOT].revents)
        stop_sessions(live);
    if (fds[PORT_SLOT].revents)
        port_serve(live->port, attach_starting, live);
}

/* `now` has to be from before the last poll: only that shows a session to have been silent. */
static int64_t horizon_of(const struct live *live, int64_t now)
{
    int64_t horizon = INT64_MAX;
    for (guint i = 0; i < live->sessions->len; i++)
        horizon = MIN(horizon, session_horizon(session_at(live, i), now));
    if (horizon < INT64_MAX)
        return horizon;
    horizon = session_idle_horizon(now);
    for (guint i = 0; i < live->sessions->len; i++)
        horizon = MAX(horizon, session_at(live, i)->trace.newest);
    return horizon;
}

static void tick(struct live *live, int64_t now)
{
    int64_t horizon = horizon_of(live, now);
    if (dotnet_timeline_advance(live->context.timeline, horizon) != PAV_OK)
        stop_sessions(live);
    for (guint i = live->sessions->len; i-- > 0;) {
        struct session *session = session_at(live, i);
        if (!session_is_open(session) && session->trace.newest <= horizon)
            g_ptr_array_remove_index(live->sessions, i);
        else if (live->stopping)
            session_check_patience(session, now);
    }
    if (!live->port && !live->stopping)
        attach_targets(live);
    live->next_tick = now + TICK_MS * PAV_MILLISECOND;
}

static bool has_work(const struct live *live)
{
    for (guint i = 0; i < live->sessions->len; i++)
        if (session_is_open(session_at(live, i)))
            return true;
    /* A command may start another runtime, and a name or a cgroup may gain another process. */
    const struct pav_run *run = live->context.self->run;
    bool more_may_come = live->port || live->waiting->len > 0 || run->cgroup ||
                         (live->ever_attached && run->process_name);
    return more_may_come && !live->stopping;
}

static int32_t conclude(struct live *live)
{
    struct pav_instance *self = live->context.self;
    if (live->failure)
        return pav_fail(self, "%s", live->failure);
    if (live->port && !live->ever_attached)
        return pav_fail(self,
                        "%s is not a .NET program and started none that could be watched, or it "
                        "runs with DOTNET_EnableDiagnostics=0",
                        self->run->command[0]);
    return PAV_OK;
}

int32_t live_run(struct pav_instance *self, struct dotnet_catalog *catalog,
                 const struct demand *demand, struct port *port)
{
    struct live live = {
        .context = {self, catalog, demand, dotnet_timeline_new(self, catalog)},
        .port = port,
        .sessions = g_ptr_array_new_with_free_func((GDestroyNotify)session_free),
        .waiting = g_array_new(false, false, sizeof(int)),
    };
    if (port)
        port_appoint_standin(port);
    else
        attach_targets(&live);
    while (has_work(&live)) {
        int64_t now = pav_now();
        poll_once(&live);
        if (now >= live.next_tick)
            tick(&live, now);
        else
            dotnet_timeline_allow(live.context.timeline, horizon_of(&live, now));
    }
    dotnet_timeline_release(live.context.timeline, INT64_MAX);
    int32_t status = conclude(&live);

    dotnet_timeline_free(live.context.timeline);
    g_ptr_array_unref(live.sessions);
    g_array_unref(live.waiting);
    g_free(live.failure);
    return status;
}
