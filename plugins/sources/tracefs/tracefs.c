/* The tracefs source: live events through a private instance of the kernel's trace buffer. */
#include "common/tracepoints/tracefs.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "buffer.h"
#include "common/probes/define.h"
#include "common/probes/leftovers.h"
#include "common/symbols/arch.h"
#include "events.h"
#include "janitor.h"
#include "mappings.h"

#define MEBIBYTE (INT64_C(1) << 20)
#define TICK_MS 40
#define READER_NICENESS (-10) /* The target must not keep its own reader from the CPU. */
/* A record is stamped a little before it, and its stack, can be read. */
#define WRITING_TIME (2 * PAV_MILLISECOND)

struct source {
    struct events events;
    struct ftrace *ftrace;
    struct instance instance;
    struct janitor *janitor;
    GPtrArray *buffers;
    GPtrArray *mapping_lanes;
    bool takes_stacks; /* As the instance was last set. */
    bool has_gap;      /* A probe is back, and the core has yet to be told that it was away. */
};

static int32_t create(struct pav_instance *self)
{
    struct source *source = self->state;
    events_init(&source->events, self);
    source->ftrace = ftrace_new(self, true);
    return PAV_OK;
}

static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct source *source = self->state;
    return events_find(&source->events, name, request);
}

static int32_t offer(struct pav_instance *self, const struct pav_query *query)
{
    for (uint32_t i = 0; i < query->n_inputs && self->run->target != PAV_TARGET_COMMAND; i++) {
        const struct pav_query_input *input = query->inputs[i];
        if (input->flags & PAV_INPUT_ALREADY_OPEN && !input->from &&
            strstr(input->event->name, "syscalls:sys_enter")) {
            pav_log(self, PAV_LOG_WARNING,
                    "calls that are open already are not seen; the perf source finds them");
            break;
        }
    }
    return PAV_OK;
}

static int32_t prepare(struct pav_instance *self)
{
    struct source *source = self->state;
    if (!tracefs_has_our_pids())
        return pav_fail(self, "tracefs knows processes by the host's pids, and this container has "
                              "its own; use the perf source, or run it with --pid=host");
    if (self->run->cgroup)
        return pav_fail(self, "tracefs cannot follow a cgroup or a unit; use the perf source, or "
                              "-p PID --children");
    events_plan(&source->events);
    return PAV_OK;
}

/* An instance with no pids traces every task, so it is switched on only once it has one. */
static bool follow_process(struct source *source, int32_t pid, GError **error)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    if (!instance_list_process(&source->instance, "set_event_pid", pid, tids, error))
        return false;
    for (guint i = 0; i < tids->len; i++)
        threads_look_up(&source->ftrace->threads, g_array_index(tids, int32_t, i))->pid = pid;
    threads_select_family(&source->ftrace->threads, pid);
    if (source->events.needs_stacks)
        pav_symbolizer_read_process(source->ftrace->symbols, pid);
    return instance_write(&source->instance, "tracing_on", "1", error);
}

/* Any process may have gone but the one that was asked for by its pid. */
static bool follow_new_processes(struct pav_instance *self, GError **error)
{
    int32_t pid;
    while (self->run->target == PAV_TARGET_PROCESS && (pid = self->host->next_process(self))) {
        probes_add_process(((struct source *)self->state)->events.probes, pid);
        if (follow_process(self->state, pid, error))
            continue;
        if ((pid == self->run->pid && !self->run->process_name) ||
            !g_error_matches(*error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            return false;
        g_clear_error(error);
    }
    return true;
}

static bool follow_target(struct pav_instance *self, GError **error)
{
    struct source *source = self->state;
    struct ftrace *ftrace = source->ftrace;
    const struct pav_run *run = self->run;
    ftrace->awaits_exec = run->target == PAV_TARGET_COMMAND;
    if (run->target == PAV_TARGET_COMMAND && source->events.needs_stacks)
        source->mapping_lanes = mappings_follow(ftrace, run->pid);
    ftrace->reads_maps = !source->mapping_lanes;

    if (run->target == PAV_TARGET_COMMAND)
        return follow_process(source, run->pid, error);
    if (run->target == PAV_TARGET_PROCESS)
        return follow_new_processes(self, error);
    return instance_list_process(&source->instance, "set_event_notrace_pid", getpid(), NULL,
                                 error) &&
           instance_write(&source->instance, "tracing_on", "1", error);
}

static bool has_user_stacks(void)
{
    return arch_native() != arch_by_name("aarch64") || kernel_is_at_least("6.12");
}

static void set_stacks(struct source *source)
{
    if (source->events.needs_stacks && !source->takes_stacks && !has_user_stacks())
        pav_log(source->ftrace->self, PAV_LOG_WARNING,
                "stacks have no user frames, as on aarch64 tracefs has them only from Linux 6.12 "
                "on; use the perf source");
    source->takes_stacks = source->events.needs_stacks;
    const char *stacks = source->events.needs_stacks ? "1" : "0";
    instance_write(&source->instance, "options/stacktrace", stacks, NULL);
    instance_write(&source->instance, "options/userstacktrace", stacks, NULL);
}

static bool open_instance(struct pav_instance *self, GError **error)
{
    struct source *source = self->state;
    int64_t size = pav_option_int(self, "buffer-size");
    if (!size)
        size = CLAMP(128 * MEBIBYTE / get_nprocs(), MEBIBYTE, 16 * MEBIBYTE);
    const char *root = tracefs_root(error);
    if (!root || !instance_create(&source->instance, root, (uint64_t)size, error))
        return false;

    source->janitor = janitor_start(source->instance.path, error);
    if (!source->janitor)
        return false;
    if (!janitor_has_left_cgroup(source->janitor))
        pav_log(self, PAV_LOG_WARNING,
                "if pavcore's whole cgroup is killed, tracing goes on until pavcore next runs; let "
                "it write to the cgroup above its own, or use the perf source");
    set_stacks(source);
    source->buffers = buffers_open(&source->instance, error);
    for (guint i = 0; source->buffers && i < source->buffers->len; i++)
        ftrace_add_lane(source->ftrace, &((struct buffer *)source->buffers->pdata[i])->lane);
    return source->buffers &&
           events_enable(&source->events, root, &source->instance, source->ftrace, error);
}

static bool arm(void *context, struct probe *probe, GError **error)
{
    struct source *source = context;
    source->has_gap |= probe->follows_gap;
    bool is_enabled =
        events_enable_probe(&source->events, probe, &source->instance, source->ftrace, error);
    set_stacks(source);
    return is_enabled;
}

static void disarm(void *context, struct probe *probe)
{
    events_disable_probe(probe, &((struct source *)context)->instance);
}

static int32_t start(struct pav_instance *self)
{
    struct source *source = self->state;
    tracefs_mount();
    leftovers_sweep();
    g_autoptr(GError) error = NULL;
    if (!open_instance(self, &error))
        return pav_fail(self, "%s", error->message);
    if (probes_start(source->events.probes, (struct probe_hooks){source, arm, disarm}) != PAV_OK)
        return PAV_ERROR;
    return follow_target(self, &error) ? PAV_OK : pav_fail(self, "%s", error->message);
}

static void update_probes(struct pav_instance *self, struct source *source)
{
    probes_update(source->events.probes);
    if (source->has_gap)
        self->host->lose(self, source->ftrace->now, 0);
    source->has_gap = false;
}

static void capture(struct pav_instance *self, struct source *source)
{
    guint n_buffers = source->buffers->len;
    g_autofree struct pollfd *wakers = g_new0(struct pollfd, n_buffers + 1);
    for (guint i = 0; i < n_buffers; i++)
        wakers[i] = (struct pollfd){((struct buffer *)source->buffers->pdata[i])->fd, POLLIN};
    wakers[n_buffers] = (struct pollfd){self->run->stop_fd, POLLIN};

    while (poll(wakers, n_buffers + 1, TICK_MS) <= 0 || !wakers[n_buffers].revents) {
        int64_t horizon = pav_now() - WRITING_TIME;
        if (ftrace_release(source->ftrace, horizon) != PAV_OK ||
            self->host->advance(self, horizon) != PAV_OK)
            return;
        source->ftrace->now = MAX(source->ftrace->now, horizon);
        g_autoptr(GError) error = NULL;
        if (!follow_new_processes(self, &error))
            pav_log(self, PAV_LOG_WARNING, "%s", error->message);
        update_probes(self, source);
        /* What is too young to take keeps a small buffer readable. */
        pav_wait_for_stop(self, 1);
    }
}

static void report_last_loss(struct pav_instance *self, struct source *source)
{
    uint64_t total = 0;
    for (guint i = 0; i < source->buffers->len; i++) {
        struct buffer *buffer = source->buffers->pdata[i];
        uint64_t lost = buffer_take_lost(buffer);
        if (lost)
            self->host->lose(self, source->ftrace->now, lost);
        total += buffer->lost;
    }
    if (total)
        pav_log(self, PAV_LOG_WARNING,
                "the trace buffer overflowed; narrow the rules, or set %s.buffer-size higher",
                self->name);
}

static int32_t run(struct pav_instance *self)
{
    struct source *source = self->state;
    setpriority(PRIO_PROCESS, gettid(), READER_NICENESS);
    capture(self, source);
    instance_write(&source->instance, "tracing_on", "0", NULL);
    probes_stop(source->events.probes);
    int32_t status = ftrace_release(source->ftrace, INT64_MAX);
    report_last_loss(self, source);
    pav_count(self->host->counter(self, "bad-records"), source->ftrace->bad_records);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

/* After a reload, `destroy` may come much later. */
static int32_t finish(struct pav_instance *self)
{
    struct source *source = self->state;
    if (source->buffers)
        threads_keep_children(&source->ftrace->threads, self);
    probes_stop(source->events.probes);
    g_clear_pointer(&source->mapping_lanes, g_ptr_array_unref);
    g_clear_pointer(&source->buffers, g_ptr_array_unref);
    instance_remove(&source->instance);
    if (source->ftrace)
        pav_symbolizer_stop(source->ftrace->symbols);
    return PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct source *source = self->state;
    finish(self);
    ftrace_free(source->ftrace);
    events_clear(&source->events);
    janitor_dismiss(source->janitor);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "buffer-size", .type = PAV_OPTION_SIZE, .minimum = "8KiB", .maximum = "1GiB",
               .help = "Each CPU's buffer. By default up to 16 MiB."),
    PROBES_OPTION_RETURNS,
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {"*:*", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_NEEDS_TARGET,
        .name = "tracefs",
        .summary = "Tracepoints and functions of a live program, through a private trace buffer",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct source),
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
