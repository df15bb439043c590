/* Opens the plan's events for one thread on every CPU. */
#include "attachment.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "attr.h"

struct descriptor {
    int fd;
    enum ring_kind ring;
    uint64_t id;
};

struct attachment {
    struct plan *plan;
    int32_t tid;
    bool on_exec;
    uint32_t number;
    GArray *descriptors;
};

static void set_open_error(GError **error, const struct opening *opening, int32_t tid, int cause)
{
    g_autofree char *why = attr_explain(&opening->channel->attr, cause);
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

static bool open_descriptor(struct attachment *attachment, struct opening *opening,
                            const struct cpu *cpu, GError **error)
{
    struct channel *channel = opening->channel;
    GArray *descriptors = attachment->descriptors;
    /* In its partner's group, a twin starts and stops with it, and the kernel serves it first. */
    bool is_twin = channel->use == CHANNEL_TWIN;
    int leader =
        is_twin ? g_array_index(descriptors, struct descriptor, descriptors->len - 1).fd : -1;

    struct perf_event_attr attr = channel->attr;
    attr.config = channel->tracepoint ? channel->tracepoint->id : attr.config;
    attr.inherit = attachment->tid != EVERY_THREAD;
    attr.disabled = !is_twin;
    attr.enable_on_exec = attachment->on_exec && !is_twin;
    struct descriptor descriptor = {attr_open(&attr, attachment->tid, cpu->number, leader),
                                    opening->ring};
    if (descriptor.fd < 0 ||
        ioctl(descriptor.fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[opening->ring]->fd) != 0 ||
        ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id) != 0) {
        set_open_error(error, opening, attachment->tid, errno);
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
    for (guint i = 0; i < attachment->descriptors->len; i++)
        ioctl(g_array_index(attachment->descriptors, struct descriptor, i).fd, request, 0);
}

struct attachment *attachment_open(struct plan *plan, const GArray *cpus, int32_t tid, bool on_exec,
                                   uint32_t number, GError **error)
{
    struct attachment *attachment = g_new(struct attachment, 1);
    *attachment = (struct attachment){plan, tid, on_exec, number,
                                      g_array_new(FALSE, FALSE, sizeof(struct descriptor))};
    for (guint cpu = 0; cpu < cpus->len; cpu++) {
        for (guint i = 0; i < plan->openings->len; i++) {
            if (!open_descriptor(attachment, &g_array_index(plan->openings, struct opening, i),
                                 &g_array_index(cpus, struct cpu, cpu), error)) {
                attachment_close(attachment);
                return NULL;
            }
        }
    }
    if (!on_exec)
        control(attachment, PERF_EVENT_IOC_ENABLE);
    return attachment;
}

bool attachment_is_finished(const struct attachment *attachment)
{
    struct pollfd first = {.fd = g_array_index(attachment->descriptors, struct descriptor, 0).fd};
    return poll(&first, 1, 0) > 0 && first.revents & POLLHUP;
}

void attachment_stop(struct attachment *attachment, uint64_t dropped[N_RING_KINDS])
{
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

void attachment_close(struct attachment *attachment)
{
    /* Backwards, or a twin would carry on alone once its leader has gone. */
    for (guint i = attachment->descriptors->len; i-- > 0;) {
        const struct descriptor *descriptor =
            &g_array_index(attachment->descriptors, struct descriptor, i);
        channels_remove_id(&attachment->plan->stream->channels, descriptor->id);
        close(descriptor->fd);
    }
    g_array_unref(attachment->descriptors);
    g_free(attachment);
}
