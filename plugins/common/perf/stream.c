/* Scans records into runs, and takes them in time order. */
#include "stream.h"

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
    stream->gaps = g_array_new(FALSE, FALSE, sizeof(struct gap));
    stream->next_check = INT64_MIN;
    channels_init(&stream->channels);
    threads_init(&stream->threads, live, sizeof(struct stream_thread), free_thread);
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
    g_array_unref(stream->gaps);
    symbols_free(stream->symbols);
    g_free(stream);
}

/* ---- Scanning -------------------------------------------------------------------------------- */

struct stamp {
    uint64_t time; /* 0 if the record has none. */
    uint32_t cpu;
};

/* A part of the trailer; NULL if the record lacks it. */
static const uint8_t *trailer_part(const uint8_t *record, uint16_t back)
{
    uint16_t size = record_size(record);
    return back && size >= RECORD_HEADER_SIZE + back ? record + size - back : NULL;
}

static struct stamp stamp_of_record(struct channels *channels, const uint8_t *record)
{
    const struct layout *layout = &channels_of_record(channels, record).channel->layout;
    const uint8_t *time = trailer_part(record, layout->trailer.time);
    const uint8_t *cpu = trailer_part(record, layout->trailer.cpu);
    return (struct stamp){time ? load_u64(time) : 0, cpu ? load_u32(cpu) : 0};
}

static inline struct stamp stamp_of_sample(const struct layout *layout, const uint8_t *record)
{
    return (struct stamp){layout->time ? load_u64(record + layout->time) : 0,
                          layout->cpu ? load_u32(record + layout->cpu) : 0};
}

/* False if the record is too short to have one. */
static inline bool read_stamp(struct channels *channels, const uint8_t *record, struct stamp *stamp)
{
    if (G_UNLIKELY(record_type(record) != PERF_RECORD_SAMPLE)) {
        *stamp = stamp_of_record(channels, record);
        return true;
    }
    const struct layout *layout = channels->first_layout;
    uint16_t size = record_size(record);
    if (G_UNLIKELY(!channels->alike || size < layout->fixed_size)) {
        const struct origin *origin =
            size >= layout->id + sizeof(uint64_t) ? channels_of_sample(channels, record) : NULL;
        if (!origin || size < origin->channel->layout.fixed_size)
            return false;
        layout = &origin->channel->layout;
    }
    *stamp = stamp_of_sample(layout, record);
    return true;
}

static inline bool is_timed(struct stamp stamp)
{
    return stamp.time > 0 && stamp.time < STREAM_MAX_TIME;
}

static inline bool has_kernel_header(const uint8_t *record)
{
    uint32_t type = record_type(record);
    return type > 0 && type < RECORD_FIRST_TOOL_TYPE && record_size(record) >= RECORD_HEADER_SIZE;
}

bool stream_accepts(struct stream *stream, const uint8_t *record)
{
    struct stamp stamp;
    return stream->channels.first_layout && has_kernel_header(record) &&
           read_stamp(&stream->channels, record, &stamp);
}

void stream_add_gap(struct stream *stream, struct gap gap)
{
    guint index = stream->gaps->len;
    while (index > 0 && g_array_index(stream->gaps, struct gap, index - 1).from > gap.from)
        index--;
    g_array_insert_val(stream->gaps, index, gap);
    stream->next_check = MIN(stream->next_check, gap.from);
}

/* A LOST record is written when there is room again, so the loss began with the CPU's last record.
 * A live source knows better which of its rings hold rows. */
static void note_lost_record(struct stream *stream, int64_t before, int64_t time)
{
    if (!stream->threads.live && before > 0)
        stream_add_gap(stream, (struct gap){before, time});
}

size_t stream_scan(struct stream *stream, struct block *block, const uint8_t *bytes, size_t size)
{
    if (!stream->channels.first_layout)
        return 0;
    const uint8_t *end = bytes + size;
    const uint8_t *record = bytes;
    const uint8_t *run = bytes;
    int64_t time = stream->scanned; /* A record without a time stays behind the one before it. */
    int64_t run_time = time;
    struct stamp stamp;
    for (; end - record >= RECORD_HEADER_SIZE && record_size(record) <= end - record &&
           has_kernel_header(record) && read_stamp(&stream->channels, record, &stamp);
         record += record_size(record)) {
        prefetch_after(record);
        if (!is_timed(stamp))
            continue;
        if (G_UNLIKELY((int64_t)stamp.time < time || record == run)) {
            if (record != run) {
                order_add(&stream->order, block, run, record, run_time);
                stream->newest = MAX(stream->newest, time);
            }
            run = record;
            run_time = (int64_t)stamp.time;
        }
        time = (int64_t)stamp.time;
        int64_t *on_cpu = &stream->scanned_on_cpu[stamp.cpu % STREAM_MAX_CPUS];
        if (G_UNLIKELY(record_type(record) == PERF_RECORD_LOST))
            note_lost_record(stream, *on_cpu, time);
        *on_cpu = time;
    }
    if (record != run)
        order_add(&stream->order, block, run, record, run_time);
    stream->scanned = time;
    stream->newest = MAX(stream->newest, time);
    return record - bytes;
}

/* ---- Time and loss --------------------------------------------------------------------------- */

static void report_loss(struct stream *stream, uint64_t events)
{
    rows_flush(stream);
    stream->void_row = stream->rows.n_flushed;
    stream->self->host->lose(stream->self, stream->now, events);
}

static void start_at(struct stream *stream, int64_t time)
{
    stream->started = true;
    if (!stream->threads.live)
        stream->shift = MAX(0, stream->now - time);
    if (stream->sets_origin)
        stream->self->host->set_origin(stream->self, time,
                                       stream->unix_offset ? time + stream->unix_offset : 0);
}

static void check_gaps(struct stream *stream, int64_t time)
{
    GArray *gaps = stream->gaps;
    if (gaps->len > 0 && g_array_index(gaps, struct gap, 0).from < time)
        report_loss(stream, 0);
    guint n_past = 0;
    while (n_past < gaps->len && g_array_index(gaps, struct gap, n_past).to < time)
        n_past++;
    g_array_remove_range(gaps, 0, n_past);

    stream->next_check = INT64_MAX;
    if (gaps->len > 0) {
        const struct gap *gap = &g_array_index(gaps, struct gap, 0);
        stream->next_check = gap->from >= time ? gap->from : MIN(time + VOID_INTERVAL, gap->to);
    }
}

/* A record that comes too late for its place is taken as of now. */
static inline void move_to(struct stream *stream, int64_t time)
{
    if (G_UNLIKELY(time > stream->next_check)) {
        if (!stream->started)
            start_at(stream, time);
        check_gaps(stream, time);
    }
    stream->now = MAX(stream->now, MIN(time + stream->shift, STREAM_MAX_TIME));
}

static void take_lost(struct stream *stream, const struct channel *channel, const uint8_t *record)
{
    struct cursor cursor = cursor_over_body(record);
    if (record_type(record) == PERF_RECORD_LOST)
        cursor_u64(&cursor); /* id */
    uint64_t count = cursor_u64(&cursor);
    if (stream->threads.live && !channel->event)
        return; /* That ring holds no rows. */
    if (record_type(record) == PERF_RECORD_LOST)
        stream->lost += count;
    report_loss(stream, count);
}

/* perf ends a recording with each event's total, which LOST records have mostly told of. */
static void take_lost_total(struct stream *stream, const uint8_t *record)
{
    struct cursor cursor = cursor_over_body(record);
    stream->lost_in_total += cursor_u64(&cursor);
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
        take_lost(stream, channel, record);
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        if (timed)
            take_lost(stream, channel, record);
        else
            take_lost_total(stream, record);
        return true;
    default:
        return true;
    }
}

static void take_record(struct stream *stream, const struct run *run)
{
    const uint8_t *record = run->next;
    struct origin origin = channels_of_record(&stream->channels, record);
    bool timed = is_timed(stamp_of_record(&stream->channels, record));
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

static void take_run(struct stream *stream, struct run *run, int64_t limit)
{
    do {
        const uint8_t *first = run->next;
        rows_add_plain(stream, run, MIN(limit, stream->next_check));
        if (run->next == first) {
            if (record_type(first) == PERF_RECORD_SAMPLE)
                take_sample(stream, run);
            else
                take_record(stream, run);
            run->next += record_size(first);
        }
        if (run->next == run->end)
            return;
        struct stamp stamp;
        if (read_stamp(&stream->channels, run->next, &stamp) && is_timed(stamp))
            run->time = (int64_t)stamp.time;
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
    take_until(stream, INT64_MAX);
    reach(stream, true);
    if (stream->lost_in_total > stream->lost)
        report_loss(stream, stream->lost_in_total - stream->lost);
    return stream->status;
}
