/* The perf source: live events through perf_event_open. */
#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/probes/define.h"
#include "common/probes/leftovers.h"
#include "common/tracepoints/tracefs.h"
#include "following.h"
#include "live.h"
#include "offload/offload.h"
#include "walking.h"

enum {
    TICK_MS = 25,
    READER_NICENESS = -10 /* The target must not keep its own reader from the CPU. */
};
/* A record is stamped a little before it can be read. */
#define WRITING_TIME (2 * PAV_MILLISECOND)
#define SWEEP_INTERVAL (2 * PAV_SECOND)

struct perf {
    struct events events;
    GPtrArray *queries;
    struct live *live;
    struct plan plan;
    struct session session;
    struct following following;
    GError *why_no_bpf; /* NULL if it can be had, or is not wanted. */
};

static int32_t choose_back_end(struct pav_instance *self, struct perf *perf)
{
    const char *choice = pav_option_text(self, "bpf");
    perf->events.has_bpf = !g_str_equal(choice, "off") && offload_check(&perf->why_no_bpf);
    if (perf->why_no_bpf && g_str_equal(choice, "on"))
        return pav_fail_option(self, "bpf", "BPF cannot be used: %s", perf->why_no_bpf->message);
    return PAV_OK;
}

/* Counters and profiles lose too little by it for a note. */
static void tell_of_back_end(struct pav_instance *self, const struct perf *perf)
{
    bool has_tracepoints = probes_in_use(perf->events.probes);
    for (guint i = 0; i < perf->events.all->len; i++) {
        const struct event *event = perf->events.all->pdata[i];
        has_tracepoints |= event->tracepoint && event->declared->rows;
    }
    if (perf->why_no_bpf)
        pav_log(self, has_tracepoints ? PAV_LOG_NOTE : PAV_LOG_PLAN,
                "the rules run in pavcore, not in the kernel, which costs more: %s",
                perf->why_no_bpf->message);
}

static int32_t create(struct pav_instance *self)
{
    struct perf *perf = self->state;
    events_init(&perf->events, self);
    perf->queries = g_ptr_array_new();
    perf->live = live_new(self);
    perf->live->session = &perf->session;
    return choose_back_end(self, perf);
}

static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct perf *perf = self->state;
    return events_find(&perf->events, name, request);
}

static void warn_of_missing_exits(struct pav_instance *self, const struct pav_query_input *input)
{
    if (g_str_equal(input->event->name, "sched:sched_process_exit") &&
        !(input->flags & PAV_INPUT_OPTIONAL) && !kernel_is_at_least("6.16") &&
        (self->run->target == PAV_TARGET_COMMAND || self->run->target == PAV_TARGET_PROCESS))
        pav_log(self, PAV_LOG_WARNING,
                "this kernel may close a task's perf events before its %s, which is then never "
                "seen; watch with -a, or with the tracefs source",
                input->event->name);
}

static int32_t offer(struct pav_instance *self, const struct pav_query *query)
{
    struct perf *perf = self->state;
    for (uint32_t i = 0; i < query->n_inputs && !perf->events.has_bpf; i++)
        warn_of_missing_exits(self, query->inputs[i]);
    g_ptr_array_add(perf->queries, (void *)query);
    return PAV_OK;
}

static int32_t prepare(struct pav_instance *self)
{
    struct perf *perf = self->state;
    tell_of_back_end(self, perf);
    plan_make(&perf->plan, &perf->events, perf->queries, &perf->live->stream);
    perf->live->blocked = perf->plan.blocked;
    return PAV_OK;
}

static bool arm(void *context, struct probe *probe, GError **error)
{
    struct perf *perf = context;
    int64_t now = pav_now();
    if (probe->follows_gap)
        gaps_add(&perf->live->stream.gaps, (struct gap){now, now});
    plan_add_probe(&perf->plan, probe);
    return offload_arm(perf->plan.offload, probe, error) &&
           session_arm(&perf->session, probe, error);
}

static bool has_program(void *context, const struct probe *probe)
{
    return offload_add_probe(((struct perf *)context)->plan.offload, probe);
}

static void disarm(void *context, struct probe *probe)
{
    struct perf *perf = context;
    session_disarm(&perf->session, probe);
    offload_disarm(perf->plan.offload, probe);
}

static int32_t start(struct pav_instance *self)
{
    struct perf *perf = self->state;
    struct probes *probes = perf->events.probes;
    tracefs_mount();
    leftovers_sweep();
    g_autoptr(GError) error = NULL;
    if (!offload_open(perf->plan.offload, &error) ||
        !session_open(&perf->session, &perf->plan, probes_in_use(probes), &error) ||
        !offload_start(perf->plan.offload, perf->session.target, &error))
        return pav_fail(self, "%s", error->message);
    if (probes_start(probes, (struct probe_hooks){perf, arm, disarm, has_program}) != PAV_OK)
        return PAV_ERROR;
    if (!recorder_start(perf->plan.recorder, &perf->session, &error) ||
        !following_start(&perf->following, &perf->session, probes, &error))
        return pav_fail(self, "%s", error->message);
    return PAV_OK;
}

/* The first is the core's signal to stop. */
static GArray *list_wakers(struct pav_instance *self, const struct session *session)
{
    GArray *wakers = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    struct pollfd waker = {.fd = self->run->stop_fd, .events = POLLIN};
    g_array_append_val(wakers, waker);
    waker.fd = session->bell;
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

static void capture(struct pav_instance *self, struct perf *perf)
{
    int64_t swept = pav_now();
    for (;;) {
        offload_update(perf->plan.offload);
        /* A probe that comes late may bring rings of its own. */
        g_autoptr(GArray) wakers = list_wakers(self, &perf->session);
        struct pollfd *stop = &g_array_index(wakers, struct pollfd, 0);
        if (poll(stop, wakers->len, walking_is_urgent(&perf->plan) ? 1 : TICK_MS) > 0 &&
            stop->revents)
            return;
        int64_t now = pav_now();
        following_drain(&perf->following);
        recorder_drain(perf->plan.recorder);
        if (live_advance(perf->live, now - WRITING_TIME) != PAV_OK)
            return;
        if (now - swept > SWEEP_INTERVAL) {
            session_sweep(&perf->session);
            swept = pav_now();
        }
        following_update(&perf->following);
        probes_update(perf->events.probes);
    }
}

static void report_dropped(struct pav_instance *self, const uint64_t dropped[N_RING_KINDS])
{
    uint64_t stacks = dropped[RING_STACKS] + dropped[RING_RESCUES];
    pav_count(self->host->counter(self, "lost-stacks"), stacks);
    pav_count(self->host->counter(self, "lost-task-records"), dropped[RING_TASKS]);
    if (dropped[RING_ROWS] > 0)
        pav_log(self, PAV_LOG_WARNING,
                "events came faster than they were read; narrow the rules, or set %s.buffer-size "
                "higher",
                self->name);
    if (dropped[RING_SAMPLES] > 0 || stacks > 0)
        pav_log(self, PAV_LOG_WARNING,
                "%" PRIu64 " stacks came faster than they were read; set %s.stack-buffer-size "
                "higher, or %s.stack-size lower",
                dropped[RING_SAMPLES] + stacks, self->name, self->name);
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
    offload_stop(perf->plan.offload);
    session_stop(&perf->session);
    recorder_stop(perf->plan.recorder);
    following_drain(&perf->following);
    probes_stop(perf->events.probes);
    int32_t status = live_finish(perf->live, dropped[RING_ROWS] + dropped[RING_SAMPLES]);
    report_dropped(self, dropped);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

/* After a reload, `destroy` may come much later. */
static int32_t finish(struct pav_instance *self)
{
    struct perf *perf = self->state;
    if (perf->session.layers)
        threads_keep_children(&perf->live->stream.threads, self);
    probes_stop(perf->events.probes);
    session_close(&perf->session);
    offload_close(perf->plan.offload);
    following_clear(&perf->following);
    pav_symbolizer_stop(perf->live->stream.symbols);
    return PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct perf *perf = self->state;
    finish(self);
    plan_clear(&perf->plan);
    live_free(perf->live);
    g_clear_pointer(&perf->queries, g_ptr_array_unref);
    events_clear(&perf->events);
    g_clear_error(&perf->why_no_bpf);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "bpf", .type = PAV_OPTION_TEXT, .fallback = "auto",
               .choices = (const char *const[]){"auto", "on", "off", NULL},
               .help = "Whether to filter, pair and count events in the kernel. Where that cannot "
                       "be done, auto says so and goes on, and on refuses to run."),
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
               .help = "How much of a thread's stack is copied. Frames beyond that are cut off. As "
                       "root, twice that of Python and Node."),
    PAV_OPTION(.name = "plumbing", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Keep the native frames of a language runtime's own machinery in stacks."),
    PROBES_OPTION_RETURNS,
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
        .finish = finish,
        .destroy = destroy,
        .offer = offer,
    };
    return &plugin;
}
