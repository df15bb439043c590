#include "namespace.h"

/* -1 if the sample is no tracepoint's. */
static int32_t host_tid_of(const struct channel *channel, const uint8_t *record)
{
    uint32_t size = 0;
    const uint8_t *raw =
        channel->tracepoint ? sample_raw(record, &channel->attr, &channel->layout, &size) : NULL;
    return raw && size >= TRACEPOINT_COMMON_SIZE ? (int32_t)load_u32(raw + TRACEPOINT_TID_OFFSET)
                                                 : -1;
}

/* 0 unless the sample tells of a thread's birth. */
static int32_t host_child_of(const struct channel *channel, const uint8_t *record)
{
    const struct tracepoint *tracepoint = channel->tracepoint;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        if (tracepoint->fields[i].pid_use != PID_OF_CHILD)
            continue;
        uint32_t size;
        const uint8_t *raw = sample_raw(record, &channel->attr, &channel->layout, &size);
        return (int32_t)tracepoint_decode(&tracepoint->fields[i], raw, size, NULL).as.i;
    }
    return 0;
}

static bool is_new(const struct pid_namespace *pids, struct tid_pair pair)
{
    return pair.local > 0 && pair.host > 0 &&
           threads_get(pids->threads, pair.local)->host_tid != pair.host;
}

unsigned namespace_study(struct pid_namespace *pids, const struct channel *channel,
                         const uint8_t *record, struct tid_pair news[2])
{
    if (!channel->layout.pid)
        return 0;
    struct tid_pair own = {(int32_t)load_u32(record + channel->layout.pid + sizeof(int32_t)),
                           host_tid_of(channel, record)};
    if (own.local < 0 || own.host <= 0)
        return 0;
    if (pids->kind == NAMESPACE_UNKNOWN)
        pids->kind = own.local == own.host ? NAMESPACE_HOST : NAMESPACE_NESTED;
    if (pids->kind == NAMESPACE_HOST)
        return 0;

    struct tid_pair child = {threads_get(pids->threads, own.local)->latest_child,
                             host_child_of(channel, record)};
    unsigned count = 0;
    if (is_new(pids, own))
        news[count++] = own;
    if (is_new(pids, child))
        news[count++] = child;
    return count;
}

struct pav_value namespace_translate(struct pid_namespace *pids, struct pav_value host_pid)
{
    if (host_pid.kind == PAV_NONE || (int32_t)host_pid.as.i <= 0)
        return host_pid;
    int32_t local = threads_local_tid(pids->threads, (int32_t)host_pid.as.i);
    pids->saw_stranger |= local == 0;
    return pav_int(local ? local : -host_pid.as.i);
}

struct pav_value namespace_outsider(struct pid_namespace *pids, const struct channel *channel,
                                    const uint8_t *record)
{
    int32_t host_tid = host_tid_of(channel, record);
    return namespace_translate(pids, pav_int(MAX(host_tid, 0)));
}

void namespace_report(const struct pid_namespace *pids, struct pav_instance *self)
{
    if (pids->saw_stranger)
        pav_log(self, PAV_LOG_WARNING,
                "some events name a task that is outside of this pid namespace, or had not run "
                "yet; its pid is the host's, negated. To know them all, trace from the host, or "
                "start the container with --pid=host");
}
