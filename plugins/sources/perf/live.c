#include "live.h"

#include <unistd.h>

#include "common/perf/tasks.h"
#include "common/tracepoints/tracefs.h"
#include "lookout.h"
#include "offload/offload.h"
#include "twins.h"

enum { MAX_HIDDEN_NAMES = 16 };

/* A sample of a tracepoint that also goes to the task that it is about. */
struct delivery {
    const struct channel *channel;
    uint64_t receiver; /* The id of the event that got it first. Each thread has its own. */
    GBytes *raw;
};

static void free_thread(void *thread)
{
    twins_close_call(thread);
    g_clear_pointer(&((struct live_thread *)thread)->probe_attachments, g_hash_table_unref);
    g_free(thread);
}

static void clear_delivery(void *delivery)
{
    g_clear_pointer(&((struct delivery *)delivery)->raw, g_bytes_unref);
}

struct live *live_new(struct pav_instance *self)
{
    struct live *live = g_new0(struct live, 1);
    struct stream *stream = &live->stream;
    uint32_t plumbing = pav_option_bool(self, "plumbing") ? PAV_SYMBOLIZER_PLUMBING : 0;
    stream_init(stream, self, pav_symbolizer_new(NULL, PAV_SYMBOLIZER_LIVE | plumbing), true,
                sizeof(struct live_thread), free_thread);
    stream->pids.kind = tracefs_has_our_pids() ? NAMESPACE_HOST : NAMESPACE_NESTED;
    stream->rows.stand_in = twins_promise;
    stream->rows.context = stream;
    live->own_pid = getpid();
    live->deliveries = g_array_new(FALSE, TRUE, sizeof(struct delivery));
    g_array_set_clear_func(live->deliveries, clear_delivery);
    live->hidden_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return live;
}

void live_free(struct live *live)
{
    if (!live)
        return;
    stream_clear(&live->stream);
    g_array_unref(live->deliveries);
    g_hash_table_unref(live->hidden_names);
    g_free(live);
}

/* ---- What is left out ------------------------------------------------------------------------ */

static bool is_ours(struct live *live, int32_t pid, int32_t tid)
{
    return pid == live->own_pid ||
           (live->ignores_children && live_thread(&live->stream, tid)->ignored);
}

/* When one watched thread wakes another, the events of both get the sample, one after the other. */
static bool is_second_delivery(struct live *live, const struct moment *moment)
{
    const struct channel *channel = moment->channel;
    if ((guint)moment->cpu >= live->deliveries->len)
        g_array_set_size(live->deliveries, moment->cpu + 1);
    struct delivery *latest = &g_array_index(live->deliveries, struct delivery, moment->cpu);
    uint32_t size;
    const uint8_t *raw = sample_raw(moment->record, &channel->attr, &channel->layout, &size);
    struct delivery delivery = {channel, load_u64(moment->record + channel->layout.stream_id),
                                g_bytes_new(raw, raw ? size : 0)};
    bool is_second = latest->channel == channel && latest->receiver != delivery.receiver &&
                     g_bytes_equal(latest->raw, delivery.raw);
    clear_delivery(is_second ? &delivery : latest);
    if (!is_second)
        *latest = delivery;
    return is_second;
}

static bool is_repeated_hit(struct live_thread *thread, const struct moment *moment)
{
    if (!thread->probe_attachments)
        thread->probe_attachments = g_hash_table_new(NULL, NULL);
    uint32_t highest =
        GPOINTER_TO_UINT(g_hash_table_lookup(thread->probe_attachments, moment->channel));
    if (moment->attachment > highest)
        g_hash_table_insert(thread->probe_attachments, moment->channel,
                            GUINT_TO_POINTER(moment->attachment));
    return moment->attachment < highest;
}

static bool is_repeat(struct live *live, const struct moment *moment)
{
    /* Such a sample may come through another thread's attachment than its own. */
    if (moment->channel->layout.stream_id)
        return record_type(moment->record) == PERF_RECORD_SAMPLE &&
               moment->channel->use == CHANNEL_ROWS && is_second_delivery(live, moment);
    if (moment->attachment == 0)
        return false;
    struct live_thread *thread = live_thread(&live->stream, moment->tid);
    if (moment->channel->is_probe)
        return is_repeated_hit(thread, moment);
    thread->attachment = MAX(thread->attachment, moment->attachment);
    return moment->attachment < thread->attachment;
}

/* ---- Records --------------------------------------------------------------------------------- */

static void take_fork(struct live *live, const uint8_t *record)
{
    struct task_record task;
    if (task_record_parse(&task, record) && is_ours(live, task.parent_pid, task.parent_tid))
        live->ignores_children = live_thread(&live->stream, task.tid)->ignored = true;
}

static void report_detached(struct live *live, const struct moment *moment)
{
    struct pav_instance *self = live->stream.self;
    if (!session_needs_every_thread(live->session) || live->lost_tasks)
        return;
    pav_count(self->host->counter(self, "lost-processes"), 1);
    const char *comm = threads_get(&live->stream.threads, moment->tid)->comm;
    if (g_hash_table_size(live->hidden_names) < MAX_HIDDEN_NAMES &&
        g_hash_table_add(live->hidden_names, g_strdup(comm)))
        pav_log(self, PAV_LOG_WARNING,
                "%s (pid %d) and its children are not watched: " TASK_DETACHED_CAUSE ". As root, "
                "use -p on it once it runs, or -a",
                comm, moment->pid);
}

static struct offload *offload_of(const struct live *live)
{
    return live->session->plan->offload;
}

static void take_from_program(struct live *live, const struct moment *moment)
{
    offload_take_sample(offload_of(live), moment);
    live->next_duty = offload_next_duty(offload_of(live));
}

static void reach(struct live *live, int64_t time)
{
    offload_reach(offload_of(live), time);
    live->next_duty = offload_next_duty(offload_of(live));
}

static void take_sample(struct live *live, const struct moment *moment, struct block *block)
{
    struct stream *stream = &live->stream;
    const struct channel *channel = moment->channel;
    if (channel->use == CHANNEL_PROGRAM)
        take_from_program(live, moment);
    else if (channel->use == CHANNEL_TWIN)
        twins_keep(stream, moment, block);
    else if (channel->use == CHANNEL_RESCUE)
        twins_take_rescue(stream, moment);
    else if (channel->use == CHANNEL_BLOCKED)
        blocked_take_sample(live->blocked, moment);
    else if (channel->calls || (channel->event && channel->event->rows))
        twins_add_row(stream, moment);
}

static void take(struct live *live, const struct moment *moment, struct block *block)
{
    uint32_t type = record_type(moment->record);
    if (type == PERF_RECORD_FORK)
        take_fork(live, moment->record);
    live->lost_tasks |= type == PERF_RECORD_LOST && moment->channel->attr.task;
    if (is_ours(live, moment->pid, moment->tid) || is_repeat(live, moment))
        return;
    stream_observe_timeline(&live->stream, moment);
    if (type == PERF_RECORD_SAMPLE)
        take_sample(live, moment, block);
    else if (moment->detaches)
        report_detached(live, moment);
    stream_observe(&live->stream, moment);
}

/* What has been captured is emitted even when the run is ending. */
static void take_until(struct live *live, int64_t horizon)
{
    struct stream *stream = &live->stream;
    int64_t limit;
    live->next_duty = offload_next_duty(offload_of(live));
    for (struct run *run; (run = order_first(&stream->order, horizon, &limit));) {
        if (!stream->started)
            stream_start(stream, run->time);
        do {
            struct moment moment;
            if (G_UNLIKELY(run->time >= live->next_duty))
                reach(live, run->time);
            if (is_outsiders_record(live->session, run->next))
                run->next += record_size(run->next);
            else if (stream_take(stream, run, &moment))
                take(live, &moment, run->block);
        } while (stream_go_on(stream, run, limit));
    }
}

int32_t live_advance(struct live *live, int64_t horizon)
{
    take_until(live, horizon);
    pav_symbolizer_tick(live->stream.symbols);
    if (!live->stream.started)
        stream_start(&live->stream, horizon);
    reach(live, horizon);
    return stream_advance(&live->stream, horizon);
}

/* Unless a gap is still to be reported, the stream ends with its last record: the target may have
 * gone long before the source was told to stop. */
int32_t live_finish(struct live *live, uint64_t lost_in_total)
{
    struct stream *stream = &live->stream;
    take_until(live, INT64_MAX);
    offload_finish(offload_of(live));
    bool has_gap = stream->gaps.next_report != INT64_MAX;
    return stream_finish(stream, has_gap ? pav_now() : stream->now, lost_in_total);
}
