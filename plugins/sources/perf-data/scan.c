#include "scan.h"

#include "sieve.h"

/* One in which perf copies the buffer and then gives back the room, and one to be sure of that. */
enum { ROUNDS_TO_DRAIN = 2 };

void scanner_init(struct scanner *scanner, struct channels *channels, struct order *order,
                  struct gaps *gaps)
{
    scanner->channels = channels;
    scanner->order = order;
    scanner->gaps = gaps;
    scanner->draining = g_ptr_array_new();
    scanner->buffers = g_ptr_array_new();
    scanner->sieves = g_ptr_array_new();
}

void scanner_clear(struct scanner *scanner)
{
    g_ptr_array_unref(scanner->draining);
    g_ptr_array_unref(scanner->buffers);
    g_ptr_array_unref(scanner->sieves);
}

/* ---- Rounds and losses ----------------------------------------------------------------------- */

/* Nothing still to come is older than the newest record of the round before. Taking the lesser of
 * two keeps a damaged time from releasing all. */
static inline void finish_round(struct scanner *scanner, int64_t newest)
{
    if (newest == 0)
        return;
    scanner->settled = MIN(scanner->newest_of_last_round, newest);
    for (guint i = scanner->draining->len; i-- > 0;) {
        struct cpu_buffer *buffer = scanner->draining->pdata[i];
        buffer->drained = MAX(scanner->newest_of_last_round, newest);
        if (--buffer->rounds_to_drain == 0)
            g_ptr_array_remove_index_fast(scanner->draining, i);
    }
    scanner->newest_of_last_round = newest;
    scanner->newest = MAX(scanner->newest, newest);
}

static inline void note_written(struct scanner *scanner, struct cpu_buffer *buffer, int64_t time)
{
    if (G_UNLIKELY(buffer->rounds_to_drain == 0)) {
        g_ptr_array_add(scanner->draining, buffer);
        if (buffer->latest == 0)
            g_ptr_array_add(scanner->buffers, buffer);
    }
    buffer->rounds_to_drain = ROUNDS_TO_DRAIN;
    buffer->latest = time;
}

/* Records were dropped from the buffer's last one until it had room, by `time` at the latest. */
static void add_gap_after(struct scanner *scanner, const struct cpu_buffer *buffer, int64_t time)
{
    int64_t end = buffer->rounds_to_drain > 0 ? time : MIN(time, buffer->drained);
    if (buffer->latest > 0)
        gaps_add(scanner->gaps, (struct gap){buffer->latest, MAX(buffer->latest, end)});
}

void scanner_add_last_gaps(struct scanner *scanner)
{
    const GPtrArray *buffers = scanner->buffers;
    for (guint i = 0; scanner->lost_in_total > scanner->lost && i < buffers->len; i++)
        add_gap_after(scanner, buffers->pdata[i], RECORD_MAX_TIME);
}

int64_t scanner_losses_known_until(const struct scanner *scanner, int64_t passed)
{
    int64_t time = INT64_MAX;
    for (guint i = 0; i < scanner->buffers->len; i++) {
        const struct cpu_buffer *buffer = scanner->buffers->pdata[i];
        /* Otherwise, any gap that it may yet tell of has gone by, and waiting cannot help. */
        if (buffer->rounds_to_drain > 0 || buffer->drained >= passed)
            time = MIN(time, buffer->latest);
    }
    return time;
}

static struct cpu_buffer *buffer_of(struct scanner *scanner, struct stamp stamp)
{
    return &scanner->by_cpu[stamp.cpu % SCANNER_MAX_CPUS];
}

/* For any record but a sample. */
static struct stamp scan_other(struct scanner *scanner, const uint8_t *record)
{
    const struct channel *channel = channels_of_record(scanner->channels, record).channel;
    struct stamp stamp = stamp_of_record(&channel->layout, record);
    if (record_type(record) == PERF_RECORD_LOST) {
        scanner->lost += lost_record_count(record);
        /* It is stamped after the sample that follows it, so its own turn comes too late to keep
         * that sample out of a pair. */
        if (stamp.time)
            add_gap_after(scanner, buffer_of(scanner, stamp), stamp.time);
    }
    /* perf ends a recording with each event's total, which LOST records have mostly told of. */
    if (record_type(record) == PERF_RECORD_LOST_SAMPLES && !stamp.time)
        scanner->lost_in_total += lost_record_count(record);
    return stamp;
}

/* ---- Samples --------------------------------------------------------------------------------- */

static inline struct channel *channel_of_sample(struct channels *channels, const uint8_t *record)
{
    const struct origin *origin =
        record_size(record) >= channels->first_layout->id + sizeof(uint64_t)
            ? channels_of_sample(channels, record)
            : NULL;
    return origin ? origin->channel : NULL;
}

/* A wrong size would hide the records that follow. */
static bool check_size(struct channel *channel, const uint8_t *record)
{
    if (record_size(record) < channel->layout.fixed_size ||
        !sample_fills_record(record, &channel->attr, &channel->layout))
        return false;
    channel->usual_size = record_size(record);
    return true;
}

/* One of no known event may be sound too, with a NULL channel, and is counted at its turn. */
static inline bool is_sound_sample(struct channels *channels, const uint8_t *record,
                                   struct channel **channel)
{
    *channel = channel_of_sample(channels, record);
    if (G_UNLIKELY(!*channel))
        return channels->alike && record_size(record) >= channels->first_layout->fixed_size;
    return G_LIKELY(record_size(record) == (*channel)->usual_size) || check_size(*channel, record);
}

/* Counts a rejected sample, with those straight after it that have its size, id and CPU, are
 * no older and are rejected too. Returns the last, whose stamp stands for all. Nearly all of a
 * replay's time is spent here; with a fixed step, the processor need not wait for one record to
 * find the next. */
static const uint8_t *sift(struct scanner *scanner, const struct channel *channel,
                           const uint8_t *record, const uint8_t *end)
{
    struct sieve *sieve = channel->sieve;
    const size_t size = record_size(record), id_at = channel->layout.id,
                 cpu_at = channel->layout.cpu, time_at = channel->layout.time;
    const uint64_t header = load_u64(record), id = load_u64(record + id_at),
                   cpu = load_u64(record + cpu_at);
    uint64_t count = 1;
    for (const uint8_t *next = record + size; (size_t)(end - next) >= size; next += size, count++) {
        prefetch_after(next);
        if (load_u64(next) != header || load_u64(next + id_at) != id ||
            load_u64(next + cpu_at) != cpu ||
            load_u64(next + time_at) < load_u64(record + time_at) || !sieve_rejects(sieve, next))
            break;
        record = next;
    }
    if (G_UNLIKELY(sieve->n_rejected == 0))
        g_ptr_array_add(scanner->sieves, sieve);
    sieve->n_rejected += count;
    return record;
}

void scanner_count_rejected(struct scanner *scanner, struct pav_instance *self)
{
    for (guint i = 0; i < scanner->sieves->len; i++) {
        struct sieve *sieve = scanner->sieves->pdata[i];
        if (sieve->event->rows)
            self->host->pass_over(self, sieve->event, sieve->n_rejected);
        sieve->n_rejected = 0;
    }
    g_ptr_array_set_size(scanner->sieves, 0);
}

/* ---- Runs ------------------------------------------------------------------------------------ */

static inline bool has_kernel_header(const uint8_t *record)
{
    uint32_t type = record_type(record);
    return type > 0 && type < RECORD_FIRST_TOOL_TYPE && record_size(record) >= RECORD_HEADER_SIZE;
}

bool scanner_accepts(struct scanner *scanner, const uint8_t *record)
{
    struct channel *channel;
    if (record_type(record) == PERF_RECORD_SAMPLE)
        return is_sound_sample(scanner->channels, record, &channel);
    return record_ends_round(record) || has_kernel_header(record);
}

/* What is not worth keeping is left out while no run is open. Within one, it costs less to pass
 * over it again than to start another. */
size_t scanner_scan(struct scanner *scanner, struct block *block, const uint8_t *bytes, size_t size)
{
    struct channels *channels = scanner->channels;
    const uint8_t *end = bytes + size, *record = bytes, *run = NULL, *after_round = NULL;
    int64_t time = scanner->latest; /* A record without a time stays behind the one before it. */
    int64_t run_time = 0, newest = scanner->newest_of_round;
    for (; end - record >= RECORD_HEADER_SIZE && record_size(record) <= end - record;
         record += record_size(record)) {
        struct stamp stamp = {0};
        bool is_kept = true;
        prefetch_after(record);
        if (G_LIKELY(record_type(record) == PERF_RECORD_SAMPLE)) {
            struct channel *channel;
            if (!is_sound_sample(channels, record, &channel))
                break;
            is_kept = run || !channel || !channel->sieve || !sieve_rejects(channel->sieve, record);
            if (!is_kept)
                record = sift(scanner, channel, record, end);
            if (channel)
                stamp = stamp_of_sample(&channel->layout, record);
        } else if (record_ends_round(record)) {
            finish_round(scanner, newest);
            newest = 0;
            after_round = record + RECORD_HEADER_SIZE;
            continue;
        } else if (has_kernel_header(record)) {
            stamp = scan_other(scanner, record);
        } else {
            break;
        }

        if (G_LIKELY(stamp.time)) {
            if (G_UNLIKELY(run && stamp.time < time))
                order_add(scanner->order, block, g_steal_pointer(&run), record, run_time);
            time = stamp.time;
            newest = MAX(newest, time);
            note_written(scanner, buffer_of(scanner, stamp), time);
        }
        if (!run && is_kept) {
            run = record;
            run_time = time;
        }
    }
    if (run)
        order_add(scanner->order, block, run, record, run_time);
    if (record != bytes)
        scanner->round_is_over = record == after_round;
    scanner->newest_of_round = newest;
    scanner->newest = MAX(scanner->newest, newest);
    scanner->latest = time;
    return record - bytes;
}
