/* The perf source: live events through perf_event_open. */
#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "session.h"

enum {
    TICK_MS = 25,
    READER_NICENESS = -10 /* The target must not keep its own reader from the CPU. */
};
/* A record is stamped a little before it can be read. */
#define WRITING_TIME (2 * PAV_MILLISECOND)
#define SWEEP_INTERVAL (2 * PAV_SECOND)

struct perf {
    struct events events;
    struct stream *stream;
    struct plan plan;
    struct session session;
};

static int32_t create(struct pav_instance *self)
{
    struct perf *perf = self->state;
    events_init(&perf->events, self);
    perf->stream = stream_new(self, NULL, true);
    perf->stream->ignored_pid = getpid();
    return PAV_OK;
}

static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct perf *perf = self->state;
    return events_find(&perf->events, name, request);
}

static int32_t prepare(struct pav_instance *self)
{
    struct perf *perf = self->state;
    plan_make(&perf->plan, &perf->events, perf->stream);
    return PAV_OK;
}

/* It is no failure if some of them have gone, as long as one is left or more may come. */
static bool follow_processes(struct pav_instance *self, struct session *session, GError **error)
{
    for (int32_t pid; (pid = self->host->next_process(self));) {
        g_autoptr(GError) failure = NULL;
        if (session_follow_process(session, pid, &failure) ||
            (failure->code == G_FILE_ERROR_NOENT && self->run->process_name))
            continue;
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return true;
}

static bool follow_target(struct pav_instance *self, struct session *session, GError **error)
{
    switch (self->run->target) {
    case PAV_TARGET_COMMAND:
        return session_follow_command(session, self->run->pid, error);
    case PAV_TARGET_MACHINE:
        return session_follow_machine(session, error);
    default:
        return follow_processes(self, session, error);
    }
}

static int32_t start(struct pav_instance *self)
{
    struct perf *perf = self->state;
    if (events_install(&perf->events) != PAV_OK)
        return PAV_ERROR;
    g_autoptr(GError) error = NULL;
    if (!session_open(&perf->session, &perf->plan, &error) ||
        !follow_target(self, &perf->session, &error))
        return pav_fail(self, "%s", error->message);
    return PAV_OK;
}

/* The first is the core's signal to stop. */
static GArray *list_wakers(struct pav_instance *self, const struct session *session)
{
    GArray *wakers = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    struct pollfd waker = {.fd = self->run->stop_fd, .events = POLLIN};
    g_array_append_val(wakers, waker);
    for (guint i = 0; i < session->cpus->len; i++) {
        const struct cpu *cpu = &g_array_index(session->cpus, struct cpu, i);
        for (size_t kind = 0; kind < N_RING_KINDS; kind++) {
            waker.fd = cpu->rings[kind] ? cpu->rings[kind]->fd : -1;
            if (waker.fd >= 0)
                g_array_append_val(wakers, waker);
        }
    }
    return wakers;
}

static void follow_newcomers(struct pav_instance *self, struct session *session)
{
    g_autoptr(GError) error = NULL;
    if (self->run->target == PAV_TARGET_PROCESS && !follow_processes(self, session, &error))
        pav_log(self, PAV_LOG_WARNING, "%s", error->message);
}

static void capture(struct pav_instance *self, struct perf *perf)
{
    g_autoptr(GArray) wakers = list_wakers(self, &perf->session);
    struct pollfd *stop = &g_array_index(wakers, struct pollfd, 0);
    int64_t swept = pav_now();
    for (;;) {
        if (poll(stop, wakers->len, TICK_MS) > 0 && stop->revents)
            return;
        int64_t now = pav_now();
        session_drain(&perf->session);
        if (stream_advance(perf->stream, now - WRITING_TIME) != PAV_OK)
            return;
        if (now - swept > SWEEP_INTERVAL) {
            session_sweep(&perf->session);
            swept = pav_now();
        }
        follow_newcomers(self, &perf->session);
    }
}

static void report_dropped(struct pav_instance *self, const uint64_t dropped[N_RING_KINDS])
{
    pav_count(self->host->counter(self, "lost-stacks"), dropped[RING_STACKS]);
    pav_count(self->host->counter(self, "lost-task-records"), dropped[RING_TASKS]);
    if (dropped[RING_ROWS] > 0)
        pav_log(self, PAV_LOG_WARNING,
                "events came faster than they were read; narrow the rules, or set %s.buffer-size "
                "higher",
                self->name);
    if (dropped[RING_SAMPLES] > 0 || dropped[RING_STACKS] > 0)
        pav_log(self, PAV_LOG_WARNING,
                "%" PRIu64 " stacks came faster than they were read; set %s.stack-buffer-size "
                "higher, or %s.stack-size lower",
                dropped[RING_SAMPLES] + dropped[RING_STACKS], self->name, self->name);
    if (dropped[RING_TASKS] > 0)
        pav_log(self, PAV_LOG_WARNING,
                "%" PRIu64 " records of threads and mappings were lost, so names may be missing",
                dropped[RING_TASKS]);
}

static int32_t run(struct pav_instance *self)
{
    struct perf *perf = self->state;
    setpriority(PRIO_PROCESS, gettid(), READER_NICENESS); /* Only root may. */
    capture(self, perf);

    const uint64_t *dropped = perf->session.dropped;
    session_stop(&perf->session);
    session_drain(&perf->session);
    perf->stream->lost_in_total = dropped[RING_ROWS] + dropped[RING_SAMPLES];
    int32_t status = stream_finish(perf->stream);
    report_dropped(self, dropped);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct perf *perf = self->state;
    session_close(&perf->session);
    plan_clear(&perf->plan);
    stream_free(perf->stream);
    events_clear(&perf->events);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "frequency", .type = PAV_OPTION_INT, .fallback = "997", .minimum = "1",
               .maximum = "100000",
               .help = "Samples a second, of cpu-clock, task-clock and hardware events."),
    PAV_OPTION(.name = "period", .type = PAV_OPTION_INT, .minimum = "1",
               .help = "Sample software and hardware events once in this many instead; for the "
                       "clocks, in nanoseconds."),
    PAV_OPTION(.name = "profile-frequency", .type = PAV_OPTION_INT, .fallback = "249",
               .minimum = "1", .maximum = "100000",
               .help = "Samples a second of each running thread, in a profile."),
    PAV_OPTION(.name = "buffer-size", .type = PAV_OPTION_SIZE, .minimum = "4KiB", .maximum = "1GiB",
               .help = "Each CPU's buffer for events. By default up to 16 MiB."),
    PAV_OPTION(.name = "stack-buffer-size", .type = PAV_OPTION_SIZE, .minimum = "128KiB",
               .maximum = "1GiB", .help = "Each CPU's buffer for stacks. By default up to 16 MiB."),
    PAV_OPTION(.name = "stack-size", .type = PAV_OPTION_SIZE, .fallback = "16KiB", .minimum = "256",
               .maximum = "63KiB",
               .help = "How much of a thread's stack is copied. Frames beyond that are cut off."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    /* The last two lack their system, and are offered only to suggest it. */
    static const char *const offers[] = {
        "*:*",         "*-clock",  "*faults",  "context-switches", "cs",
        "*migrations", "*cycles*", "*branch*", "*cache-*",         "*instructions",
        "LLC-*",       "?TLB-*",   "sys_e*",   "sched_*",          NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_NEEDS_TARGET,
        .name = "perf",
        .summary = "Tracepoints, functions and counters of a live program, with stacks",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct perf),
        .create = create,
        .find = find,
        .prepare = prepare,
        .start = start,
        .run = run,
        .destroy = destroy,
    };
    return &plugin;
}
