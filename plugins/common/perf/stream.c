/* Takes the scanned records in time order. */
#include "stream.h"

#include "sieve.h"
#include "stacks.h"

/* A thread cannot leave its CPU and come back faster than this. While one CPU's records are being
 * dropped, open pairs are voided this often, since their ends may be among those. */
#define VOID_INTERVAL (20 * PAV_MICROSECOND)

static void free_thread(void *thread)
{
    stacks_close_call(thread);
    g_free(thread);
}

struct stream *stream_new(struct pav_instance *self, const char *symfs, bool live)
{
    struct stream *stream = g_new0(struct stream, 1);
    stream->self = self;
    stream->symbols = symbols_new(symfs, live);
    stream->next_check = INT64_MIN;
    channels_init(&stream->channels);
    threads_init(&stream->threads, live, sizeof(struct stream_thread), free_thread);
    scanner_init(&stream->scanner);
    rows_init(&stream->rows, self);
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    rows_clear(&stream->rows);
    order_clear(&stream->order);
    threads_clear(&stream->threads);
    channels_clear(&stream->channels);
    block_pool_clear(&stream->pool);
    scanner_clear(&stream->scanner);
    g_queue_clear_full(&stream->gaps, g_free);
    symbols_free(stream->symbols);
    g_free(stream);
}

/* ---- Time and loss --------------------------------------------------------------------------- */

void stream_add_gap(struct stream *stream, struct gap gap)
{
    GList *before = stream->gaps.tail;
    while (before && ((const struct gap *)before->data)->from > gap.from)
        before = before->prev;
    g_queue_insert_after(&stream->gaps, before, g_memdup2(&gap, sizeof gap));
    stream->next_check = MIN(stream->next_check, gap.from);
}

static void report_loss(struct stream *stream, uint64_t events)
{
    rows_flush(stream);
    stream->void_row = stream->rows.n_flushed;
    stream->self->host->lose(stream->self, stream->now, events);
}

/* A live source has the kernel's filters. An observer needs every sample, and whether a process is
 * selected is known only at a sample's turn. */
static void start_sifting(struct stream *stream)
{
    if (stream->threads.live || stream->observer.record || stream->threads.selected)
        return;
    for (guint i = 0; i < stream->channels.all->len; i++) {
        struct channel *channel = stream->channels.all->pdata[i];
        channel->sieve = sieve_new(channel);
    }
}

static void start_at(struct stream *stream, int64_t time)
{
    stream->started = true;
    start_sifting(stream);
    if (!stream->threads.live)
        stream->shift = MAX(0, stream->now - time);
    if (stream->sets_origin)
        stream->self->host->set_origin(stream->self, time,
                                       stream->unix_offset ? time + stream->unix_offset : 0);
}

/* Voids open pairs where a gap begins, even within another, and again until all have ended. */
static void check_gaps(struct stream *stream, int64_t time)
{
    const struct gap *next;
    while ((next = g_queue_peek_head(&stream->gaps)) && next->from < time) {
        stream->in_gap = true;
        stream->gap_end = MAX(stream->gap_end, next->to);
        g_free(g_queue_pop_head(&stream->gaps));
    }
    if (stream->in_gap)
        report_loss(stream, 0);
    stream->in_gap &= time <= stream->gap_end;
    int64_t next_void = stream->in_gap ? MIN(time + VOID_INTERVAL, stream->gap_end) : INT64_MAX;
    stream->next_check = next ? MIN(next->from, next_void) : next_void;
}

static int64_t on_axis(const struct stream *stream, int64_t time)
{
    return MIN(time + stream->shift, RECORD_MAX_TIME);
}

/* A record that comes too late for its place is taken as of now. */
static inline void move_to(struct stream *stream, int64_t time)
{
    if (G_UNLIKELY(time > stream->next_check)) {
        if (!stream->started)
            start_at(stream, time);
        check_gaps(stream, time);
    }
    stream->now = MAX(stream->now, on_axis(stream, time));
}

/* ---- Taking records -------------------------------------------------------------------------- */

static bool is_left_out(struct stream *stream, const struct origin *origin, int32_t pid,
                        int32_t tid)
{
    if ((pid == stream->ignored_pid && pid != 0) || !threads_is_selected(&stream->threads, pid))
        return true;
    if (stream->ignores_children && stream_thread(stream, tid)->ignored)
        return true;
    stream->saw_selected = true;
    if (origin->attachment == 0)
        return false;
    struct stream_thread *thread = stream_thread(stream, tid);
    thread->attachment = MAX(thread->attachment, origin->attachment);
    return origin->attachment < thread->attachment;
}

static struct moment moment_of(const struct stream *stream, const struct channel *channel,
                               const uint8_t *record, const uint8_t *task, const uint8_t *cpu)
{
    return (struct moment){.record = record,
                           .channel = channel,
                           .time = stream->now,
                           .pid = task ? (int32_t)load_u32(task) : -1,
                           .tid = task ? (int32_t)load_u32(task + sizeof(int32_t)) : -1,
                           .cpu = cpu ? (int32_t)load_u32(cpu) : -1};
}

static void take_sample(struct stream *stream, const struct run *run)
{
    const uint8_t *record = run->next;
    const struct origin *origin = channels_of_sample(&stream->channels, record);
    if (!origin || record_size(record) < origin->channel->layout.fixed_size) {
        stream->bad_records++;
        return;
    }
    move_to(stream, run->time);
    struct channel *channel = origin->channel;
    const struct layout *layout = &channel->layout;
    struct moment moment =
        moment_of(stream, channel, record, layout->pid ? record + layout->pid : NULL,
                  layout->cpu ? record + layout->cpu : NULL);
    if (is_left_out(stream, origin, moment.pid, moment.tid))
        return;
    if (channel->use == CHANNEL_TWIN)
        stacks_take_twin(stream, channel, record, run->block);
    else if (channel->use == CHANNEL_RESCUE)
        stacks_take_rescue(stream, channel, record);
    else if (channel->event && channel->event->rows)
        stacks_add_row(stream, channel, record);
    if (channel->tag && stream->observer.record) {
        prefetch_sample(record + record_size(record), record_size(record));
        stream->observer.record(stream->observer.context, &moment);
    }
}

static bool take_task(struct stream *stream, const uint8_t *record)
{
    struct task_record task;
    if (!task_record_parse(&task, record))
        return false;
    if (record_type(record) == PERF_RECORD_EXIT) {
        threads_exit(&stream->threads, task.tid);
        if (task.pid == task.tid)
            symbols_exit(stream->symbols, task.pid);
        return true;
    }
    threads_fork(&stream->threads, task.parent_pid, task.parent_tid, task.pid, task.tid);
    if ((stream->ignored_pid && task.parent_pid == stream->ignored_pid) ||
        stream_thread(stream, task.parent_tid)->ignored)
        stream->ignores_children = stream_thread(stream, task.tid)->ignored = true;
    /* perf makes up such a FORK for a process that was there already, with mappings of its own. */
    if (!(record_misc(record) & PERF_RECORD_MISC_FORK_EXEC))
        symbols_fork(stream->symbols, task.parent_pid, task.pid);
    return true;
}

static bool take_comm(struct stream *stream, const uint8_t *record)
{
    struct comm_record comm;
    if (!comm_record_parse(&comm, record))
        return false;
    bool is_exec = record_misc(record) & PERF_RECORD_MISC_COMM_EXEC;
    threads_rename(&stream->threads, comm.pid, comm.tid, comm.comm, is_exec);
    if (is_exec)
        symbols_exec(stream->symbols, comm.pid);
    return true;
}

static bool take_mapping(struct stream *stream, const uint8_t *record)
{
    struct mapping mapping;
    int32_t pid;
    if (!mmap_record_parse(&mapping, &pid, record))
        return false;
    uint16_t mode = record_misc(record) & PERF_RECORD_MISC_CPUMODE_MASK;
    if (record_misc(record) & PERF_RECORD_MISC_MMAP_DATA || mode == PERF_RECORD_MISC_GUEST_KERNEL)
        return true;
    threads_map(&stream->threads, pid, mapping.path);
    symbols_map(stream->symbols, pid, &mapping);
    return true;
}

/* Returns false if the record is malformed. */
static bool apply_record(struct stream *stream, const struct channel *channel,
                         const uint8_t *record, bool timed)
{
    switch (record_type(record)) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        rows_flush(stream);
        return take_task(stream, record);
    case PERF_RECORD_COMM:
        rows_flush(stream);
        return take_comm(stream, record);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        rows_flush(stream);
        return take_mapping(stream, record);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        if ((timed || record_type(record) == PERF_RECORD_LOST) &&
            stream_counts_loss_of(stream, channel))
            report_loss(stream, lost_record_count(record));
        return true;
    default:
        return true;
    }
}

static void take_record(struct stream *stream, const struct run *run)
{
    const uint8_t *record = run->next;
    struct origin origin = channels_of_record(&stream->channels, record);
    bool timed = stamp_of_record(&origin.channel->layout, record).time != 0;
    if (timed && (stream->started || stream->observer.record))
        move_to(stream, run->time);
    if (!apply_record(stream, origin.channel, record, timed)) {
        stream->bad_records++;
        return;
    }
    if (!stream->observer.record)
        return;
    const struct layout *layout = &origin.channel->layout;
    struct moment moment =
        moment_of(stream, origin.channel, record, trailer_part(record, layout->trailer.pid),
                  trailer_part(record, layout->trailer.cpu));
    if (!timed || !is_left_out(stream, &origin, moment.pid, moment.tid))
        stream->observer.record(stream->observer.context, &moment);
}

/* 0 if it has none. */
static int64_t time_of(struct channels *channels, const uint8_t *record)
{
    if (record_type(record) != PERF_RECORD_SAMPLE)
        return stamp_of_record(&channels_of_record(channels, record).channel->layout, record).time;
    const struct origin *origin = channels_of_sample(channels, record);
    return origin && record_size(record) >= origin->channel->layout.fixed_size
               ? stamp_of_sample(&origin->channel->layout, record).time
               : 0;
}

static void take_run(struct stream *stream, struct run *run, int64_t limit)
{
    do {
        const uint8_t *first = run->next;
        rows_add_plain(stream, run, MIN(limit, stream->next_check));
        if (run->next == first) {
            if (record_type(first) == PERF_RECORD_SAMPLE)
                take_sample(stream, run);
            else if (!record_ends_round(first))
                take_record(stream, run);
            run->next += record_size(first);
        }
        if (run->next == run->end)
            return;
        int64_t time = time_of(&stream->channels, run->next);
        run->time = time ? time : run->time;
    } while (run->time <= limit);
}

static void take_until(struct stream *stream, int64_t horizon)
{
    int64_t limit;
    for (struct run *run; (run = order_first(&stream->order, horizon, &limit));) {
        take_run(stream, run, limit);
        if (run->next == run->end && run->block->references == 1)
            rows_flush(stream);
        order_settle(&stream->order);
        /* A live source emits what it has captured, even when the run is ending. */
        if (stream->status != PAV_OK && !stream->threads.live)
            return;
    }
}

static void count_sifted(struct stream *stream)
{
    GPtrArray *sieves = stream->scanner.sieves;
    for (guint i = 0; i < sieves->len; i++) {
        struct sieve *sieve = sieves->pdata[i];
        stream->sifted = MAX(stream->sifted, sieve->newest);
        if (sieve->event->rows) {
            stream->sifted_wanted = MAX(stream->sifted_wanted, sieve->newest);
            stream->self->host->pass_over(stream->self, sieve->event, sieve->n_rejected);
        }
        sieve->n_rejected = 0;
    }
    g_ptr_array_set_size(sieves, 0);
}

/* Time passes as it would have, had the rejected samples been taken too. */
static void pass_sifted(struct stream *stream, int64_t horizon)
{
    count_sifted(stream);
    if (stream->sifted == 0 || stream->status != PAV_OK)
        return;
    move_to(stream, MIN(horizon, stream->sifted));
    rows_flush(stream);
    if (stream->sifted_wanted > 0 && stream->status == PAV_OK)
        stream->status = stream->self->host->advance(
            stream->self, on_axis(stream, MIN(horizon, stream->sifted_wanted)));
}

static int32_t reach(struct stream *stream, bool last)
{
    if (stream->observer.reach)
        stream->observer.reach(stream->observer.context, stream->now, last);
    rows_flush(stream);
    return stream->status;
}

int32_t stream_release(struct stream *stream, int64_t horizon)
{
    take_until(stream, horizon);
    pass_sifted(stream, horizon);
    return reach(stream, false);
}

int32_t stream_advance(struct stream *stream, int64_t horizon)
{
    take_until(stream, horizon);
    move_to(stream, horizon);
    if (reach(stream, false) == PAV_OK)
        stream->status = stream->self->host->advance(stream->self, stream->now);
    return stream->status;
}

int32_t stream_finish(struct stream *stream)
{
    uint64_t untold = stream->lost_in_total - MIN(stream->lost, stream->lost_in_total);
    if (untold > 0 && !stream->threads.live)
        scanner_add_last_gaps(stream);
    take_until(stream, INT64_MAX);
    pass_sifted(stream, INT64_MAX);
    reach(stream, true);
    if (untold > 0)
        report_loss(stream, untold);
    return stream->status;
}
