/* Opens the plan's events on every CPU, for one thread or for all. */
#include "attachment.h"

#include <errno.h>
#include <linux/bpf.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attr.h"
#include "common/perf/counters.h"
#include "refusal.h"

struct descriptor {
    int fd;
    enum ring_kind ring;
    uint64_t id, config;
    int cpu;
    bool holds_breakpoints;
    int program, first_program;
};

struct attachment {
    struct plan *plan;
    int32_t tid;
    bool on_exec;
    uint32_t number;
    guint n_cpus;
    GArray *descriptors;
    int separator; /* The event that forbids swaps, or -1. */
    bool is_stopped;
};

static bool is_output(const struct opening *opening)
{
    const struct perf_event_attr *attr = &opening->channel->attr;
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT;
}

bool opening_is_timer(const struct opening *opening)
{
    const struct channel *channel = opening->channel;
    return channel->use == CHANNEL_ROWS && !channel->tag &&
           (channel->attr.freq || counter_is_clock(&channel->attr));
}

/* A tracepoint cannot be limited to the target by a program, as that would hide it from others too.
 * A fault or a switch is shared with everybody's events, and some kernels then garble their
 * samples. A clock of each CPU interrupts all processes, which is only worth it to save
 * descriptors. */
bool opening_is_per_thread(const struct plan *plan, const struct opening *opening)
{
    uint32_t target = plan->self->run->target;
    if (target == PAV_TARGET_MACHINE)
        return false;
    if (!plan->uses_bpf || opening->holds_breakpoints)
        return true;
    return !is_output(opening) && !opening->channel->attr.task &&
           !(opening_is_timer(opening) && target == PAV_TARGET_PROCESS);
}

static bool belongs(const struct plan *plan, const struct opening *opening,
                    const struct probe *probe, int32_t tid)
{
    return opening->probe == probe && opening_is_per_thread(plan, opening) == (tid != EVERY_THREAD);
}

bool attachment_is_needed(const struct plan *plan, const struct probe *probe, int32_t tid)
{
    for (guint i = 0; i < plan->openings->len; i++)
        if (belongs(plan, &g_array_index(plan->openings, struct opening, i), probe, tid))
            return true;
    return false;
}

static void set_open_error(GError **error, const struct attachment *attachment,
                           const struct opening *opening, int cause)
{
    int32_t tid = attachment->tid;
    g_autofree char *why =
        cause == EMFILE
            ? refusal_explain_descriptors(tid, attachment->plan->openings->len, attachment->n_cpus)
            : attr_explain(&opening->channel->attr, cause);
    g_autofree char *where =
        tid == EVERY_THREAD ? g_strdup("the whole machine") : g_strdup_printf("thread %d", tid);
    GFileError code = cause == EINVAL ? G_FILE_ERROR_INVAL : G_FILE_ERROR_FAILED;
    g_set_error(error, G_FILE_ERROR, cause == ESRCH ? G_FILE_ERROR_NOENT : code,
                "cannot watch %s of %s: %s", opening->name, where, why);
}

/* The core tests again, so a filter that the kernel refuses costs only time. */
static void set_filter(struct plan *plan, struct opening *opening, int fd)
{
    if (!opening->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, opening->filter) == 0)
        return;
    pav_log(plan->self, PAV_LOG_WARNING,
            "%s: the kernel refused the filter `%s` (%s), so every "
            "event is tested here instead",
            opening->name, opening->filter, g_strerror(errno));
    g_clear_pointer(&opening->filter, g_free);
}

static bool connect_to_bpf(const struct opening *opening, int cpu, int fd)
{
    union bpf_attr update;
    memset(&update, 0, sizeof update);
    update.map_fd = opening->output_map;
    update.key = (uintptr_t)&cpu;
    update.value = (uintptr_t)&fd;
    if (opening->output_map)
        return syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof update) == 0;
    return !opening->program || opening->holds_breakpoints ||
           ioctl(fd, PERF_EVENT_IOC_SET_BPF, opening->program) == 0;
}

static struct perf_event_attr attr_of(const struct opening *opening)
{
    if (opening->holds_breakpoints)
        return attr_new(PERF_TYPE_TRACEPOINT, opening->probe->tracepoint->id);
    struct perf_event_attr attr = opening->channel->attr;
    if (attr.type == PERF_TYPE_TRACEPOINT)
        attr.config = opening->channel->tracepoint->id;
    return attr;
}

static bool open_descriptor(struct attachment *attachment, struct opening *opening,
                            const struct cpu *cpu, GError **error)
{
    struct channel *channel = opening->channel;
    GArray *descriptors = attachment->descriptors;
    /* In its partner's group, a twin starts and stops with it, and the kernel serves it first. */
    bool is_twin = channel->use == CHANNEL_TWIN && !is_output(opening);
    guint distance = is_twin && channel->partner->second_twin == channel ? 2 : 1;
    int leader = is_twin
                     ? g_array_index(descriptors, struct descriptor, descriptors->len - distance).fd
                     : -1;

    struct perf_event_attr attr = attr_of(opening);
    attr.inherit = attachment->tid != EVERY_THREAD;
    attr.disabled = !is_twin;
    attr.enable_on_exec = attachment->on_exec && !is_twin && !opening->holds_breakpoints;
    struct descriptor descriptor = {
        .fd = attr_open(&attr, attachment->tid, cpu->number, leader),
        .ring = opening->ring,
        .config = attr.config,
        .cpu = cpu->number,
        .holds_breakpoints = opening->holds_breakpoints,
        .program = opening->program,
        .first_program = opening->first_program,
    };
    if (descriptor.fd < 0 ||
        ioctl(descriptor.fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[opening->ring]->fd) != 0 ||
        ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id) != 0 ||
        !connect_to_bpf(opening, cpu->number, descriptor.fd)) {
        set_open_error(error, attachment, opening, errno);
        if (descriptor.fd >= 0)
            close(descriptor.fd);
        return false;
    }
    g_array_append_val(descriptors, descriptor);
    channels_add_id(&attachment->plan->stream->channels,
                    (struct origin){descriptor.id, channel, attachment->number});
    set_filter(attachment->plan, opening, descriptor.fd);
    return true;
}

static void control(const struct attachment *attachment, unsigned long request)
{
    for (guint i = 0; i < attachment->descriptors->len; i++) {
        const struct descriptor *descriptor =
            &g_array_index(attachment->descriptors, struct descriptor, i);
        if (!descriptor->holds_breakpoints)
            ioctl(descriptor->fd, request, 0);
    }
}

/* The scheduler never swaps inherited events that sample their own count. See layer.h. */
static struct perf_event_attr separator_attr(void)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr_exclude_kernel(&attr);
    attr.inherit = true;
    attr.sample_type |= PERF_SAMPLE_READ;
    return attr;
}

bool attachment_can_forbid_swaps(void)
{
    struct perf_event_attr attr = separator_attr();
    return attr_try(&attr) != EINVAL;
}

struct attachment *attachment_open(struct plan *plan, const struct probe *probe, const GArray *cpus,
                                   int32_t tid, bool on_exec, uint32_t number, GError **error)
{
    struct perf_event_attr separator = separator_attr();
    struct attachment *attachment = g_new(struct attachment, 1);
    *attachment = (struct attachment){
        .plan = plan,
        .tid = tid,
        .on_exec = on_exec,
        .number = number,
        .n_cpus = cpus->len,
        .descriptors = g_array_new(FALSE, FALSE, sizeof(struct descriptor)),
        .separator = probe && tid != EVERY_THREAD ? attr_open(&separator, tid, -1, -1) : -1,
    };
    for (guint cpu = 0; cpu < cpus->len; cpu++) {
        for (guint i = 0; i < plan->openings->len; i++) {
            struct opening *opening = &g_array_index(plan->openings, struct opening, i);
            /* Breakpoints are in the memory of a process, whichever CPU their event is for. */
            if (belongs(plan, opening, probe, tid) && !(opening->holds_breakpoints && cpu > 0) &&
                !open_descriptor(attachment, opening, &g_array_index(cpus, struct cpu, cpu),
                                 error)) {
                attachment_close(attachment);
                return NULL;
            }
        }
    }
    if (!on_exec)
        control(attachment, PERF_EVENT_IOC_ENABLE);
    return attachment;
}

/* Not on the event that holds the breakpoints: a child would inherit the program with it, and take
 * it off the probe when it exits. */
static bool add_program(const struct attachment *attachment, const struct descriptor *holder,
                        int program, int *fd)
{
    if (!program || *fd >= 0)
        return true;
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, holder->config);
    *fd = attr_open(&attr, attachment->tid, holder->cpu, -1);
    return *fd >= 0 && ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

bool attachment_add_programs(const struct attachment *attachment, int fds[2], GError **error)
{
    for (guint i = 0; i < attachment->descriptors->len; i++) {
        const struct descriptor *holder =
            &g_array_index(attachment->descriptors, struct descriptor, i);
        if (!holder->holds_breakpoints ||
            (add_program(attachment, holder, holder->first_program, &fds[0]) &&
             add_program(attachment, holder, holder->program, &fds[1])))
            continue;
        g_set_error(error, G_FILE_ERROR, errno == ESRCH ? G_FILE_ERROR_NOENT : G_FILE_ERROR_FAILED,
                    "cannot attach a BPF program to a probe: %s; set %s.bpf=off", g_strerror(errno),
                    attachment->plan->self->name);
        return false;
    }
    return true;
}

bool attachment_is_finished(const struct attachment *attachment)
{
    struct pollfd first = {.fd = g_array_index(attachment->descriptors, struct descriptor, 0).fd};
    return poll(&first, 1, 0) > 0 && first.revents & POLLHUP;
}

void attachment_stop(struct attachment *attachment, uint64_t dropped[N_RING_KINDS])
{
    if (attachment->is_stopped)
        return;
    attachment->is_stopped = true;
    control(attachment, PERF_EVENT_IOC_DISABLE);
    for (guint i = 0; i < attachment->descriptors->len; i++) {
        const struct descriptor *descriptor =
            &g_array_index(attachment->descriptors, struct descriptor, i);
        struct {
            uint64_t counted, lost;
        } totals;
        if (read(descriptor->fd, &totals, sizeof totals) == sizeof totals)
            dropped[descriptor->ring] += totals.lost;
    }
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void attachment_release(struct attachment *attachment)
{
    /* Backwards, or a twin would carry on alone once its leader has gone. */
    for (guint i = attachment->descriptors->len; i-- > 0;)
        close_once(&g_array_index(attachment->descriptors, struct descriptor, i).fd);
    close_once(&attachment->separator);
}

void attachment_close(struct attachment *attachment)
{
    attachment_release(attachment);
    for (guint i = 0; i < attachment->descriptors->len; i++)
        channels_remove_id(&attachment->plan->stream->channels,
                           g_array_index(attachment->descriptors, struct descriptor, i).id);
    g_array_unref(attachment->descriptors);
    g_free(attachment);
}
