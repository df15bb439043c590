#include "stream.h"

#include "counters.h"
#include "tasks.h"

void stream_init(struct stream *stream, struct pav_instance *self, struct pav_symbolizer *symbols,
                 bool live, size_t thread_size, GDestroyNotify free_thread)
{
    stream->self = self;
    stream->symbols = symbols;
    stream->pids.threads = &stream->threads;
    channels_init(&stream->channels);
    threads_init(&stream->threads, live, thread_size, free_thread);
    gaps_init(&stream->gaps);
    rows_init(&stream->rows, self, &stream->pids, symbols);
}

void stream_clear(struct stream *stream)
{
    rows_clear(&stream->rows);
    order_clear(&stream->order);
    threads_clear(&stream->threads);
    channels_clear(&stream->channels);
    block_pool_clear(&stream->pool);
    gaps_clear(&stream->gaps);
    pav_symbolizer_free(stream->symbols);
}

/* ---- The clock ------------------------------------------------------------------------------- */

/* A record that comes too late for its place is taken as of now. */
static inline void set_clock(struct stream *stream, int64_t time)
{
    stream->now = MAX(stream->now, MIN(time + stream->shift, RECORD_MAX_TIME));
}

void stream_start(struct stream *stream, int64_t time)
{
    stream->started = true;
    stream->shift = MAX(0, stream->now - time);
    set_clock(stream, time);
}

static void report_gaps(struct stream *stream, int64_t time)
{
    for (struct gap_report report; gaps_take_report(&stream->gaps, time, &report);) {
        set_clock(stream, report.time);
        if (report.opens)
            rows_advance(&stream->rows, stream->now);
        rows_lose(&stream->rows, stream->now, 0);
    }
}

static inline void move_to(struct stream *stream, int64_t time)
{
    if (G_UNLIKELY(!stream->started))
        return;
    if (G_UNLIKELY(time > stream->gaps.next_report))
        report_gaps(stream, time);
    set_clock(stream, time);
}

/* ---- Records --------------------------------------------------------------------------------- */

static struct moment moment_of(const struct origin *origin, const uint8_t *record,
                               const uint8_t *task, const uint8_t *cpu)
{
    return (struct moment){.record = record,
                           .channel = origin->channel,
                           .attachment = origin->attachment,
                           .pid = task ? (int32_t)load_u32(task) : -1,
                           .tid = task ? (int32_t)load_u32(task + sizeof(int32_t)) : -1,
                           .cpu = cpu ? (int32_t)load_u32(cpu) : -1,
                           .is_timed = true};
}

void stream_learn_pids(struct stream *stream, const struct moment *moment)
{
    struct tid_pair news[2];
    unsigned count = namespace_study(&stream->pids, moment->channel, moment->record, news);
    for (unsigned i = 0; i < count; i++) {
        rows_flush(&stream->rows);
        threads_learn_host_tid(&stream->threads, news[i].local, news[i].host);
    }
}

static bool take_sample(struct stream *stream, const uint8_t *record, int64_t time,
                        struct moment *moment)
{
    const struct origin *origin = channels_of_sample(&stream->channels, record);
    if (!origin || record_size(record) < origin->channel->layout.fixed_size) {
        stream->bad_records++;
        return false;
    }
    const struct layout *layout = &origin->channel->layout;
    *moment = moment_of(origin, record, layout->pid ? record + layout->pid : NULL,
                        layout->cpu ? record + layout->cpu : NULL);
    move_to(stream, time);
    if (G_UNLIKELY(stream->pids.kind != NAMESPACE_HOST))
        stream_learn_pids(stream, moment);
    return true;
}

static void take_loss(struct stream *stream, const struct moment *moment)
{
    bool is_overflow = record_type(moment->record) == PERF_RECORD_LOST;
    if (moment->channel->is_auxiliary || !(is_overflow || moment->is_timed))
        return;
    uint64_t count = lost_record_count(moment->record);
    stream->lost += is_overflow ? count : 0;
    if (stream->started)
        rows_advance(&stream->rows, stream->now);
    rows_lose(&stream->rows, stream->now, count);
}

/* The kernel stops an event that fires too often until its next tick, and does not count what that
 * costs. A counter is a sample of its subject anyway, so only a tracepoint's silence is a gap. */
static void take_throttle(struct stream *stream, struct channel *channel, bool begins)
{
    struct pav_instance *self = stream->self;
    if (channel->event ? !channel->event->rows && !channel->tag : !channel->tag)
        return;
    if (channel->tracepoint && stream->started) {
        if (begins)
            rows_advance(&stream->rows, stream->now);
        rows_lose(&stream->rows, stream->now, 0);
    }
    if (!begins)
        return;
    pav_count(self->host->counter(self, "throttles"), 1);
    if (channel->was_throttled)
        return;
    channel->was_throttled = true;
    const struct counter *counter = counter_by_attr(&channel->attr);
    const char *name = counter ? counter->name : "an event";
    pav_log(self, PAV_LOG_WARNING,
            "the kernel throttled %s, so some of its samples are missing; sample it less often, or "
            "raise kernel.perf_event_max_sample_rate",
            channel->event ? channel->event->name : name);
}

static bool take_task(struct stream *stream, struct moment *moment)
{
    rows_flush(&stream->rows);
    enum task_outcome outcome = tasks_apply(&stream->threads, stream->symbols, moment->record);
    const struct perf_event_attr *attr = &moment->channel->attr;
    moment->detaches = outcome == TASK_DETACHED && (attr->mmap || attr->mmap2);
    stream->bad_records += outcome == TASK_MALFORMED;
    return outcome != TASK_MALFORMED;
}

static void take_cgroup(struct stream *stream, const uint8_t *record)
{
    rows_flush(&stream->rows);
    stream->bad_records += !cgroups_take_record(&stream->rows.cgroups, record);
}

static bool take_other(struct stream *stream, const uint8_t *record, int64_t time,
                       struct moment *moment)
{
    struct origin origin = channels_of_record(&stream->channels, record);
    const struct layout *layout = &origin.channel->layout;
    *moment = moment_of(&origin, record, trailer_part(record, layout->trailer.pid),
                        trailer_part(record, layout->trailer.cpu));
    moment->is_timed = stamp_of_record(layout, record).time != 0;
    if (moment->is_timed)
        move_to(stream, time);

    uint32_t type = record_type(record);
    if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
        take_loss(stream, moment);
    else if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
        take_throttle(stream, origin.channel, type == PERF_RECORD_THROTTLE);
    else if (type == PERF_RECORD_CGROUP)
        take_cgroup(stream, record);
    if (!tasks_take_type(type))
        return true;
    if (stream->threads.live)
        pav_symbolizer_set_time(stream->symbols, time);
    return take_task(stream, moment);
}

bool stream_take(struct stream *stream, struct run *run, struct moment *moment)
{
    const uint8_t *record = run->next;
    run->next += record_size(record);
    if (record_type(record) == PERF_RECORD_SAMPLE)
        return take_sample(stream, record, run->time, moment);
    return !record_ends_round(record) && take_other(stream, record, run->time, moment);
}

void stream_observe(struct stream *stream, const struct moment *moment)
{
    const uint8_t *record = moment->record;
    bool is_sample = record_type(record) == PERF_RECORD_SAMPLE;
    if (!stream->observer.record || (is_sample && !moment->channel->tag))
        return;
    if (is_sample)
        prefetch_sample(record + record_size(record), record_size(record));
    stream->observer.record(stream->observer.context, moment);
}

/* ---- Runs ------------------------------------------------------------------------------------ */

int64_t stream_time_of(struct stream *stream, const uint8_t *record)
{
    struct channels *channels = &stream->channels;
    if (record_type(record) != PERF_RECORD_SAMPLE)
        return stamp_of_record(&channels_of_record(channels, record).channel->layout, record).time;
    const struct origin *origin = channels_of_sample(channels, record);
    return origin && record_size(record) >= origin->channel->layout.fixed_size
               ? stamp_of_sample(&origin->channel->layout, record).time
               : 0;
}

bool stream_go_on(struct stream *stream, struct run *run, int64_t limit)
{
    if (run->next != run->end) {
        int64_t time = stream_time_of(stream, run->next);
        run->time = time ? time : run->time;
        if (run->time <= limit)
            return true;
    } else if (run->block->references == 1) {
        rows_flush(&stream->rows);
    }
    order_settle(&stream->order);
    return false;
}

static void reach(struct stream *stream, int64_t time, bool last)
{
    move_to(stream, time);
    if (stream->observer.reach)
        stream->observer.reach(stream->observer.context, stream->now, last);
    if (stream->timeline.reach)
        stream->timeline.reach(stream->timeline.context, stream->now, last);
    rows_flush(&stream->rows);
}

int32_t stream_advance(struct stream *stream, int64_t horizon)
{
    reach(stream, horizon, false);
    if (stream->started)
        rows_advance(&stream->rows, stream->now);
    return stream->rows.status;
}

int32_t stream_finish(struct stream *stream, int64_t end, uint64_t lost_in_total)
{
    reach(stream, end, true);
    if (stream->started)
        rows_advance(&stream->rows, stream->now);
    if (lost_in_total > stream->lost)
        rows_lose(&stream->rows, stream->now, lost_in_total - stream->lost);
    namespace_report(&stream->pids, stream->self);
    return stream->rows.status;
}
