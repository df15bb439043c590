/* Builds batches from samples. */
#include "counters.h"
#include "stacks.h"
#include "stream.h"
#include "word.h"

enum { TEXT_CHUNK_SIZE = 16 * 1024, PREFETCH_ROWS = 2 };

struct word_field {
    struct pav_value *column;
    struct word word;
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
    uint16_t offset = counter_field_offset(&channel->layout, field);
    if (offset)
        return pav_uint(load_u64(record + offset));
    return field == COUNTER_PERIOD && !channel->attr.freq ? pav_uint(channel->attr.sample_period)
                                                          : pav_none();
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

static struct decoder *new_decoder(struct rows *rows, const struct channel *channel)
{
    const struct pav_event *event = channel->event;
    if (event->n_fields > rows->n_columns)
        add_columns(rows, event->n_fields);
    struct decoder *decoder = g_malloc0(sizeof *decoder + event->n_wanted * sizeof *decoder->words);
    decoder->min_size = channel->layout.fixed_size;
    for (uint64_t i = 0; i < event->n_wanted; i++) {
        uint32_t field = event->wanted[i];
        struct word word;
        if (!word_locate(&word, channel, field)) {
            decoder->min_size = UINT32_MAX;
            break;
        }
        decoder->min_size = MAX(decoder->min_size, word_end(word));
        decoder->words[decoder->n_words++] = (struct word_field){rows->columns[field], word};
    }
    return decoder;
}

static inline void decode_words(const struct decoder *decoder, const uint8_t *record, uint32_t row)
{
    const struct word_field *end = decoder->words + decoder->n_words;
    for (const struct word_field *field = decoder->words; field < end; field++)
        field->column[row] = word_read(field->word, record);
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

/* Whether its samples have a time, and their turn changes nothing but the batch. */
static bool is_plain(const struct stream *stream)
{
    return !stream->threads.live && !stream->threads.selected && !stream->observer.record &&
           stream->started && stream->channels.alike && stream->channels.first_layout->time;
}

/* The loop works on copies, because the compiler must assume that each store to the batch changes
 * the originals. */
void rows_add_plain(struct stream *stream, struct run *run, int64_t limit)
{
    if (!is_plain(stream))
        return;
    struct rows *rows = &stream->rows;
    const size_t time_at = stream->channels.first_layout->time;
    const int64_t shift = stream->shift, last = MIN(limit, RECORD_MAX_TIME - 1 - shift);
    const uint8_t *record = run->next, *end = run->end;
    int64_t time = stream->now - shift;
    uint32_t row = rows->count;
    for (; record < end && row < PAV_BATCH_ROWS; record += record_size(record)) {
        prefetch_after(record);
        if (record_type(record) == RECORD_FINISHED_ROUND)
            continue;
        if (record_type(record) != PERF_RECORD_SAMPLE)
            break;
        const struct origin *origin = channels_of_sample(&stream->channels, record);
        int64_t next_time = (int64_t)load_u64(record + time_at);
        if (!origin || next_time < time || next_time > last)
            break;
        const struct channel *channel = origin->channel;
        const struct decoder *decoder = channel->decoder;
        if (decoder && record_size(record) >= decoder->min_size) {
            rows->times[row] = next_time + shift;
            rows->ids[row] = channel->event->id;
            rows->samples[row] = (struct row_sample){channel, record};
            decode_words(decoder, record, row++);
        } else if (channel->event && channel->event->rows) {
            break;
        }
        time = next_time;
    }
    run->next = record;
    rows->count = row;
    stream->now = time + shift;
    if (row == PAV_BATCH_ROWS)
        rows_flush(stream);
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
