#include "rows.h"

#include "counters.h"
#include "tasks.h"
#include "word.h"

enum { TEXT_CHUNK_SIZE = 16 * 1024, PREFETCH_ROWS = 2 };

struct word_field {
    struct pav_value *column;
    struct word word;
};

struct constant_field {
    struct pav_value *column;
    const struct pav_value *value;
};

/* How to fill a channel's wanted columns without looking at its format. */
struct decoder {
    uint32_t min_size;             /* The words do for samples of at least this size. */
    struct pav_value *comm_column; /* These two are common as keys; each may be NULL. */
    struct constant_field constant;
    uint16_t tid_at;
    uint32_t n_words;
    uint32_t n_others; /* The wanted fields that are no words. Their numbers follow the words. */
    struct word_field words[];
};

void rows_init(struct rows *rows, struct pav_instance *self, struct pid_namespace *pids,
               struct pav_symbolizer *symbols)
{
    rows->self = self;
    rows->pids = pids;
    rows->symbols = symbols;
    cgroups_init(&rows->cgroups, pids->threads->live);
    rows->texts = g_string_chunk_new(TEXT_CHUNK_SIZE);
    rows->writer = pav_writer_new(self);
}

void rows_clear(struct rows *rows)
{
    for (uint32_t i = 0; i < rows->n_columns; i++)
        g_free(rows->columns[i]);
    g_free(rows->columns);
    cgroups_clear(&rows->cgroups);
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

static struct pav_value cgroup_value(struct rows *rows, const struct layout *layout,
                                     const uint8_t *record)
{
    const uint8_t *id = trailer_part(record, layout->cgroup);
    if (!id)
        return pav_none();
    return pav_text(
        g_string_chunk_insert_const(rows->texts, cgroups_path(&rows->cgroups, load_u64(id))));
}

static inline struct pav_value comm_of(struct rows *rows, int32_t tid)
{
    if (G_UNLIKELY(rows->comm.kind == PAV_NONE || rows->comm_tid != tid)) {
        const char *comm = threads_get(rows->pids->threads, tid)->comm;
        rows->comm = pav_text(*comm ? comm : NULL);
        rows->comm_tid = tid;
    }
    return rows->comm;
}

static struct pav_value task_value(struct rows *rows, const struct channel *channel,
                                   const uint8_t *record, enum task_field field)
{
    const struct layout *layout = &channel->layout;
    if (field == TASK_CPU)
        return int_at(record, layout->cpu);
    if (field == TASK_CGROUP)
        return cgroup_value(rows, layout, record);
    if (!layout->pid)
        return pav_none();
    struct pav_value tid = int_at(record, layout->pid + sizeof(int32_t));
    if (G_UNLIKELY(tid.as.i == 0 && rows->pids->kind == NAMESPACE_NESTED))
        return field == TASK_COMM ? pav_none() : namespace_outsider(rows->pids, channel, record);
    if (field != TASK_COMM)
        return field == TASK_TID ? tid : int_at(record, layout->pid);
    return comm_of(rows, (int32_t)tid.as.i);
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

struct pav_value rows_decode(struct rows *rows, const struct channel *channel,
                             const uint8_t *record, uint32_t field)
{
    const struct tracepoint *tracepoint = channel->tracepoint;
    uint32_t n_own = tracepoint ? tracepoint->n_fields : N_COUNTER_FIELDS;
    if (field >= n_own)
        return task_value(rows, channel, record, field - n_own);
    if (!tracepoint)
        return counter_value(channel, record, field);
    uint32_t size;
    const uint8_t *raw = sample_raw(record, &channel->attr, &channel->layout, &size);
    if (!raw)
        return pav_none();
    const struct tracepoint_field *own = &tracepoint->fields[field];
    struct pav_value value = tracepoint_decode(own, raw, size, rows->texts);
    return own->pid_use && rows->pids->kind == NAMESPACE_NESTED
               ? namespace_translate(rows->pids, value)
               : value;
}

static void decode_fields(struct rows *rows, uint32_t row, const uint32_t *fields, uint64_t count)
{
    const struct row_sample *sample = &rows->samples[row];
    for (const uint32_t *field = fields; field < fields + count; field++)
        rows->columns[*field][row] = rows_decode(rows, sample->channel, sample->record, *field);
}

static bool decode_specially(struct decoder *decoder, const struct rows *rows,
                             const struct channel *channel, uint32_t field)
{
    const struct tracepoint *tracepoint = channel->tracepoint;
    uint32_t n_own = tracepoint ? tracepoint->n_fields : N_COUNTER_FIELDS;
    if (field == n_own + TASK_COMM && channel->layout.pid) {
        decoder->comm_column = rows->columns[field];
        decoder->tid_at = channel->layout.pid + sizeof(int32_t);
        return true;
    }
    const struct tracepoint_field *own =
        tracepoint && field < n_own ? &tracepoint->fields[field] : NULL;
    if (!own || own->shape != TRACEPOINT_CONSTANT || own->absent_mask || !channel->layout.raw ||
        decoder->constant.column)
        return false;
    decoder->constant = (struct constant_field){rows->columns[field], &own->constant};
    return true;
}

static struct decoder *new_decoder(const struct rows *rows, const struct channel *channel)
{
    const struct pav_event *event = channel->event;
    struct decoder *decoder = g_malloc0(sizeof *decoder + event->n_wanted * sizeof *decoder->words);
    g_autofree uint32_t *others = g_new(uint32_t, event->n_wanted + 1);
    decoder->min_size = channel->layout.fixed_size;
    for (uint64_t i = 0; i < event->n_wanted; i++) {
        uint32_t field = event->wanted[i];
        struct word word;
        if (!word_locate(&word, channel, field)) {
            if (!decode_specially(decoder, rows, channel, field))
                others[decoder->n_others++] = field;
            continue;
        }
        decoder->min_size = MAX(decoder->min_size, word_end(word));
        decoder->words[decoder->n_words++] = (struct word_field){rows->columns[field], word};
    }
    memcpy(decoder->words + decoder->n_words, others, decoder->n_others * sizeof *others);
    return decoder;
}

__attribute__((always_inline)) static inline void
decode(struct rows *rows, const struct decoder *decoder, const uint8_t *record, uint32_t row)
{
    const struct word_field *end = decoder->words + decoder->n_words;
    for (const struct word_field *field = decoder->words; field < end; field++)
        field->column[row] = word_read(field->word, record);
    if (decoder->comm_column)
        decoder->comm_column[row] = comm_of(rows, (int32_t)load_u32(record + decoder->tid_at));
    if (decoder->constant.column)
        decoder->constant.column[row] = *decoder->constant.value;
    if (G_UNLIKELY(decoder->n_others))
        decode_fields(rows, row, (const uint32_t *)end, decoder->n_others);
}

void rows_add(struct rows *rows, struct channel *channel, const uint8_t *record,
              const uint8_t *twin, int64_t time)
{
    const struct pav_event *event = channel->event;
    if (G_UNLIKELY(channel->query != rows->query)) {
        rows_flush(rows);
        rows->query = channel->query;
    }
    if (event->n_fields > rows->n_columns)
        add_columns(rows, event->n_fields);
    if (!channel->decoder && rows->pids->kind == NAMESPACE_HOST)
        channel->decoder = new_decoder(rows, channel);
    uint32_t row = rows->count++;
    rows->times[row] = time;
    rows->ids[row] = event->id;
    rows->samples[row] = (struct row_sample){channel, record, twin};
    if (channel->decoder && record_size(record) >= channel->decoder->min_size)
        decode(rows, channel->decoder, record, row);
    else
        decode_fields(rows, row, event->wanted, event->n_wanted);
    if (rows->count == PAV_BATCH_ROWS)
        rows_flush(rows);
}

/* The loop works on copies, because the compiler must assume that each store to the batch changes
 * the originals. */
int64_t rows_add_plain(struct rows *rows, struct channels *channels, struct run *run,
                       struct time_range range)
{
    const size_t time_at = channels->first_layout->time;
    const int64_t shift = range.shift, last = MIN(range.last, RECORD_MAX_TIME - 1 - shift);
    const uint8_t *record = run->next, *end = run->end;
    int64_t time = range.first;
    uint32_t row = rows->count;
    for (; record < end && row < PAV_BATCH_ROWS; record += record_size(record)) {
        prefetch_after(record);
        if (record_type(record) == RECORD_FINISHED_ROUND)
            continue;
        if (record_type(record) != PERF_RECORD_SAMPLE)
            break;
        const struct origin *origin = channels_of_sample(channels, record);
        int64_t next_time = (int64_t)load_u64(record + time_at);
        if (!origin || next_time < time || next_time > last)
            break;
        const struct channel *channel = origin->channel;
        if (G_UNLIKELY(channel->calls)) {
            if (channel->event->rows)
                break;
            const struct channel *call = channel_of_call(channel, record);
            channel = call ? call : channel;
        }
        const struct decoder *decoder = channel->decoder;
        if (decoder && record_size(record) >= decoder->min_size) {
            rows->times[row] = next_time + shift;
            rows->ids[row] = channel->event->id;
            rows->samples[row] = (struct row_sample){channel, record};
            decode(rows, decoder, record, row++);
        } else if (channel->event && channel->event->rows) {
            break;
        }
        time = next_time;
    }
    run->next = record;
    rows->count = row;
    if (row == PAV_BATCH_ROWS)
        rows_flush(rows);
    return time;
}

static void expand_row(void *context, uint32_t row, struct pav_value *values)
{
    struct rows *rows = context;
    const struct row_sample *sample = &rows->samples[row];
    const struct pav_event *event = sample->channel->event;
    /* Rows are often taken one after another, and large samples have left the cache by now. */
    if (row + PREFETCH_ROWS < rows->count && event->stacks)
        prefetch_sample(sample[PREFETCH_ROWS].record, record_size(sample->record));
    for (uint32_t field = 0; field < event->n_fields; field++)
        values[field] = rows_decode(rows, sample->channel, sample->record, field);
}

static struct pav_stack *stack_of_row(void *context, uint32_t row)
{
    struct rows *rows = context;
    const struct row_sample *sample = &rows->samples[row];
    if (!sample->channel->partner)
        return tasks_stack(rows->symbols, sample->channel, sample->record, false);
    if (sample->twin)
        return tasks_stack(rows->symbols, sample->channel->partner, sample->twin, false);
    return rows->stand_in(rows->context, sample, rows->n_flushed + row + 1);
}

static void note_status(struct rows *rows, int32_t status)
{
    if (rows->status == PAV_OK)
        rows->status = status;
}

void rows_flush(struct rows *rows)
{
    note_status(rows, pav_writer_flush(rows->writer));
    if (rows->count == 0)
        return;
    struct pav_batch batch = {
        .size = sizeof batch,
        .n_rows = rows->count,
        .times = rows->times,
        .ids = rows->ids,
        .columns = (const struct pav_value *const *)rows->columns,
        .context = rows,
        .expand = expand_row,
        .stack = stack_of_row,
        .flags = rows->flags,
        .query = rows->query,
    };
    note_status(rows, rows->self->host->emit(rows->self, &batch));
    rows->n_flushed += rows->count;
    rows->count = 0;
    rows->comm = pav_none();
    g_string_chunk_clear(rows->texts);
}

void rows_emit_open(struct rows *rows, struct channel *channel, const uint8_t *record, int64_t time)
{
    rows_flush(rows);
    rows->flags = PAV_BATCH_ALREADY_OPEN;
    rows_add(rows, channel, record, NULL, time);
    rows_flush(rows);
    rows->flags = 0;
}

void rows_add_values(struct rows *rows, const struct pav_event *event, int64_t time,
                     const struct pav_value *values, struct pav_stack *stack)
{
    if (rows->count > 0)
        rows_flush(rows);
    note_status(rows, pav_writer_add(rows->writer, event, time, values, stack));
}

void rows_advance(struct rows *rows, int64_t time)
{
    rows_flush(rows);
    if (rows->status == PAV_OK)
        rows->status = rows->self->host->advance(rows->self, time);
}

void rows_lose(struct rows *rows, int64_t time, uint64_t events)
{
    rows_flush(rows);
    rows->n_before_loss = rows->n_flushed;
    rows->self->host->lose(rows->self, time, events);
}
