/* Builds batches from samples. */
#include "counters.h"
#include "stacks.h"
#include "stream.h"

enum { TEXT_CHUNK_SIZE = 16 * 1024, PREFETCH_ROWS = 2 };

/* A wanted number that every sample has in the same place: in the top bits of this word. */
struct word_field {
    struct pav_value *column;
    uint32_t kind;
    uint16_t offset;
    uint8_t shift;
};

/* How to fill a channel's wanted columns without looking at its format. */
struct decoder {
    /* The words do for samples of at least this size; for none, if other fields are wanted too. */
    uint32_t min_size;
    uint32_t n_words;
    struct word_field words[];
};

void rows_init(struct rows *rows, struct pav_instance *self)
{
    rows->texts = g_string_chunk_new(TEXT_CHUNK_SIZE);
    rows->writer = pav_writer_new(self);
}

void rows_clear(struct rows *rows)
{
    for (uint32_t i = 0; i < rows->n_columns; i++)
        g_free(rows->columns[i]);
    g_free(rows->columns);
    g_string_chunk_free(rows->texts);
    pav_writer_free(rows->writer);
}

static void add_columns(struct rows *rows, uint32_t n_columns)
{
    rows->columns = g_renew(struct pav_value *, rows->columns, n_columns);
    while (rows->n_columns < n_columns)
        rows->columns[rows->n_columns++] = g_new(struct pav_value, PAV_BATCH_ROWS);
}

static struct pav_value int_at(const uint8_t *record, uint16_t offset)
{
    return offset ? pav_int((int32_t)load_u32(record + offset)) : pav_none();
}

static struct pav_value task_value(struct stream *stream, const struct layout *layout,
                                   const uint8_t *record, enum task_field field)
{
    if (field == TASK_CPU)
        return int_at(record, layout->cpu);
    if (field == TASK_PID || !layout->pid)
        return int_at(record, layout->pid);
    struct pav_value tid = int_at(record, layout->pid + sizeof(int32_t));
    if (field == TASK_TID)
        return tid;
    const char *comm = threads_get(&stream->threads, (int32_t)tid.as.i)->comm;
    return pav_text(*comm ? comm : NULL);
}

static struct pav_value counter_value(const struct channel *channel, const uint8_t *record,
                                      enum counter_field field)
{
    const struct layout *layout = &channel->layout;
    if (field == COUNTER_PERIOD && layout->period)
        return pav_uint(load_u64(record + layout->period));
    if (field == COUNTER_PERIOD)
        return channel->attr.freq ? pav_none() : pav_uint(channel->attr.sample_period);
    uint16_t offset = field == COUNTER_IP ? layout->ip : layout->addr;
    return offset ? pav_uint(load_u64(record + offset)) : pav_none();
}

static void decode_field(struct stream *stream, const struct channel *channel,
                         const uint8_t *record, uint32_t field, struct pav_value *value)
{
    const struct tracepoint *tracepoint = channel->tracepoint;
    uint32_t n_own = tracepoint ? tracepoint->n_fields : N_COUNTER_FIELDS;
    if (field >= n_own) {
        *value = task_value(stream, &channel->layout, record, field - n_own);
    } else if (!tracepoint) {
        *value = counter_value(channel, record, field);
    } else {
        uint32_t size;
        const uint8_t *raw = sample_raw(record, &channel->attr, &channel->layout, &size);
        *value = raw ? tracepoint_decode(&tracepoint->fields[field], raw, size, stream->rows.texts)
                     : pav_none();
    }
}

/* Where a field ends in each of the channel's samples, and how wide it is; false if that varies. */
static bool locate_field(const struct channel *channel, uint32_t index, uint32_t *end,
                         uint32_t *width)
{
    const struct layout *layout = &channel->layout;
    const struct tracepoint *tracepoint = channel->tracepoint;
    uint32_t n_own = tracepoint ? tracepoint->n_fields : N_COUNTER_FIELDS;
    if (index >= n_own) {
        enum task_field field = index - n_own;
        uint16_t offset = field == TASK_CPU ? layout->cpu : layout->pid;
        *width = sizeof(int32_t);
        *end = offset + (field == TASK_TID ? 2 : 1) * sizeof(int32_t);
        return offset && field != TASK_COMM;
    }
    if (!tracepoint || !layout->raw)
        return false;
    const struct tracepoint_field *field = &tracepoint->fields[index];
    *width = field->width;
    *end = layout->raw + sizeof(uint32_t) + field->offset + field->width;
    return (field->declared.kind == PAV_INT || field->declared.kind == PAV_UINT) &&
           !field->labels && *end <= RECORD_MAX_SIZE;
}

static struct decoder *new_decoder(struct rows *rows, const struct channel *channel)
{
    const struct pav_event *event = channel->event;
    if (event->n_fields > rows->n_columns)
        add_columns(rows, event->n_fields);
    struct decoder *decoder = g_malloc0(sizeof *decoder + event->n_wanted * sizeof *decoder->words);
    decoder->min_size = channel->layout.fixed_size;
    for (uint64_t i = 0; i < event->n_wanted; i++) {
        uint32_t field = event->wanted[i], end, width;
        if (G_BYTE_ORDER != G_LITTLE_ENDIAN || !locate_field(channel, field, &end, &width)) {
            decoder->min_size = UINT32_MAX;
            break;
        }
        decoder->min_size = MAX(decoder->min_size, end);
        decoder->words[decoder->n_words++] =
            (struct word_field){rows->columns[field], event->fields[field]->kind,
                                end - sizeof(uint64_t), 64 - 8 * width};
    }
    return decoder;
}

static inline void decode_words(const struct decoder *decoder, const uint8_t *record, uint32_t row)
{
    const struct word_field *end = decoder->words + decoder->n_words;
    for (const struct word_field *field = decoder->words; field < end; field++) {
        uint64_t word = load_u64(record + field->offset);
        field->column[row] = field->kind == PAV_INT ? pav_int((int64_t)word >> field->shift)
                                                    : pav_uint(word >> field->shift);
    }
}

void rows_add(struct stream *stream, struct channel *channel, const uint8_t *record,
              const uint8_t *twin)
{
    struct rows *rows = &stream->rows;
    const struct pav_event *event = channel->event;
    if (!channel->decoder)
        channel->decoder = new_decoder(rows, channel);
    uint32_t row = rows->count++;
    if (record_size(record) >= channel->decoder->min_size)
        decode_words(channel->decoder, record, row);
    else
        for (const uint32_t *field = event->wanted; field < event->wanted + event->n_wanted;
             field++)
            decode_field(stream, channel, record, *field, &rows->columns[*field][row]);
    rows->times[row] = stream->now;
    rows->ids[row] = event->id;
    rows->samples[row] = (struct row_sample){channel, record, twin};
    if (rows->count == PAV_BATCH_ROWS)
        rows_flush(stream);
}

/* Adds a sample and those that follow it with the same id, as far as they are plain, in order and
 * no later than `limit`. Returns the first that it left. All that the loop needs is copied first,
 * because the compiler must assume that each store to the batch changes the originals. */
static const uint8_t *add_streak(struct stream *stream, const struct channel *channel,
                                 const uint8_t *record, const uint8_t *end, int64_t limit)
{
    struct rows *rows = &stream->rows;
    const struct decoder *decoder = channel->decoder;
    const uint32_t min_size = decoder->min_size, event = channel->event->id;
    const uint16_t time_at = stream->channels.first_layout->time;
    const uint16_t id_at = stream->channels.first_layout->id;
    const uint64_t id = load_u64(record + id_at); /* The header, if samples have no id. */
    const int64_t shift = stream->shift;
    int64_t time = stream->now - shift;
    uint32_t row = rows->count;
    for (; record < end && row < PAV_BATCH_ROWS; record += record_size(record), row++) {
        prefetch_after(record);
        if (record_type(record) != PERF_RECORD_SAMPLE || record_size(record) < min_size ||
            load_u64(record + id_at) != id)
            break;
        int64_t next_time = (int64_t)load_u64(record + time_at);
        if (next_time < time || next_time > limit)
            break;
        time = next_time;
        rows->times[row] = time + shift;
        rows->ids[row] = event;
        rows->samples[row] = (struct row_sample){channel, record};
        decode_words(decoder, record, row);
    }
    rows->count = row;
    stream->now = time + shift;
    return record;
}

void rows_add_plain(struct stream *stream, struct run *run, int64_t limit)
{
    struct channels *channels = &stream->channels;
    uint16_t time_at = channels->first_layout->time;
    if (stream->threads.live || stream->threads.selected || !stream->started || !channels->alike ||
        !time_at)
        return;

    limit = MIN(limit, STREAM_MAX_TIME - 1 - stream->shift);
    while (run->next < run->end && record_type(run->next) == PERF_RECORD_SAMPLE) {
        const uint8_t *record = run->next;
        const struct origin *origin = channels_of_sample(channels, record);
        int64_t time = (int64_t)load_u64(record + time_at);
        if (!origin || origin->channel->tag || time < stream->now - stream->shift || time > limit)
            return;
        const struct channel *channel = origin->channel;
        if (channel->decoder && record_size(record) >= channel->decoder->min_size) {
            run->next = add_streak(stream, channel, record, run->end, limit);
        } else if (channel->event && !channel->event->rows) {
            prefetch_after(record);
            run->next += record_size(record);
            stream->now = time + stream->shift;
        } else {
            return;
        }
        if (stream->rows.count == PAV_BATCH_ROWS) {
            rows_flush(stream);
            return;
        }
    }
}

static void expand_row(void *context, uint32_t row, struct pav_value *values)
{
    struct stream *stream = context;
    const struct channel *channel = stream->rows.samples[row].channel;
    /* Rows are often taken one after another, and large samples have left the cache by now. */
    if (row + PREFETCH_ROWS < stream->rows.count && channel->event->stacks)
        prefetch_sample(stream->rows.samples[row + PREFETCH_ROWS].record,
                        record_size(stream->rows.samples[row].record));
    for (uint32_t field = 0; field < channel->event->n_fields; field++)
        decode_field(stream, channel, stream->rows.samples[row].record, field, &values[field]);
}

static struct pav_stack *stack_of_row(void *context, uint32_t row)
{
    struct stream *stream = context;
    const struct channel *channel = stream->rows.samples[row].channel;
    const uint8_t *record = stream->rows.samples[row].record;
    const uint8_t *twin = stream->rows.samples[row].twin;
    if (!channel->partner)
        return stream_stack(stream, channel, record);
    if (twin)
        return stream_stack(stream, channel->partner, twin);
    return stacks_promise(stream, channel, record, rows_serial(&stream->rows, row));
}

static void note_status(struct stream *stream, int32_t status)
{
    if (stream->status == PAV_OK)
        stream->status = status;
}

void rows_flush(struct stream *stream)
{
    struct rows *rows = &stream->rows;
    note_status(stream, pav_writer_flush(rows->writer));
    if (rows->count == 0)
        return;
    struct pav_batch batch = {
        .size = sizeof batch,
        .n_rows = rows->count,
        .times = rows->times,
        .ids = rows->ids,
        .columns = (const struct pav_value *const *)rows->columns,
        .context = stream,
        .expand = expand_row,
        .stack = stack_of_row,
    };
    note_status(stream, stream->self->host->emit(stream->self, &batch));
    rows->n_flushed += rows->count;
    rows->count = 0;
    g_string_chunk_clear(rows->texts);
}

void stream_emit(struct stream *stream, const struct pav_event *event, int64_t time,
                 const struct pav_value *values, struct pav_stack *stack)
{
    if (stream->rows.count > 0)
        rows_flush(stream);
    note_status(stream, pav_writer_add(stream->rows.writer, event, time, values, stack));
}
