#include "journal.h"

#include <pavcore/helpers.h>

#include "common/output/hash.h"

enum { CHUNK_SIZE = 16 * 1024, MAX_FORMATS = 4096, ROW_OVERHEAD = 160 };

struct chunk {
    GByteArray *records;
    int64_t latest;
    uint64_t n_samples;
};

static struct format *add_format(struct journal *journal, const char *name,
                                 const struct pav_field *const *fields, uint32_t n_fields,
                                 const struct pav_value *example)
{
    struct format *format =
        format_new(ID_FIRST_TRACEPOINT + journal->formats->len, name, fields, n_fields, example);
    g_ptr_array_add(journal->formats, format);
    return format;
}

static void add_timeline_formats(struct journal *journal)
{
    for (enum timeline_kind kind = 0; kind < TIMELINE_KINDS; kind++) {
        const struct timeline_description *description = &timeline_descriptions[kind];
        const struct pav_field *fields[TIMELINE_MAX_FIELDS];
        uint32_t count = 0;
        for (; description->fields[count].size; count++)
            fields[count] = &description->fields[count];
        add_format(journal, description->name, fields, count, NULL);
    }
}

void journal_init(struct journal *journal, struct pav_instance *self, int64_t max_age,
                  size_t max_weight)
{
    *journal = (struct journal){
        .formats = g_ptr_array_new_with_free_func((GDestroyNotify)format_free),
        .squeezed_at = INT64_MIN,
        .horizon = INT64_MIN,
        .next_horizon = INT64_MIN,
        .self = self,
        .max_age = max_age,
        .max_weight = max_weight,
        .by_event = g_hash_table_new(NULL, NULL),
        .by_signature = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .named = g_hash_table_new(NULL, NULL),
        .raw = g_byte_array_new(),
        .forgotten = self->host->counter(self, "forgotten-events"),
    };
    add_timeline_formats(journal);
}

static void chunk_free(void *pointer)
{
    struct chunk *chunk = pointer;
    g_byte_array_unref(chunk->records);
    g_free(chunk);
}

void journal_clear(struct journal *journal)
{
    if (!journal->formats)
        return;
    for (const struct pav_row *row; (row = g_queue_pop_head(&journal->readings));)
        journal->self->host->row_unref(row);
    g_queue_clear_full(&journal->chunks, chunk_free);
    g_hash_table_unref(journal->by_event);
    g_hash_table_unref(journal->by_signature);
    g_hash_table_unref(journal->named);
    g_byte_array_unref(journal->raw);
    g_clear_pointer(&journal->formats, g_ptr_array_unref);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

static char *signature_of(const struct pav_row *row)
{
    const struct pav_event *event = row->event;
    GString *signature = g_string_new(event->name);
    for (uint32_t i = 0; i < event->n_fields; i++)
        g_string_append_printf(signature, "\n%u %s", format_kind(event->fields[i], &row->values[i]),
                               event->fields[i]->name);
    return g_string_free(signature, FALSE);
}

/* An event is declared anew at each reload or redeploy, as a rule with the same fields. NULL if
 * there are too many. */
static struct format *format_by_signature(struct journal *journal, const struct pav_row *row)
{
    const struct pav_event *event = row->event;
    g_autofree char *signature = signature_of(row);
    struct format *format = g_hash_table_lookup(journal->by_signature, signature);
    if (format || journal->formats->len == MAX_FORMATS)
        return format;
    format = add_format(journal, event->name, event->fields, event->n_fields, row->values);
    g_hash_table_insert(journal->by_signature, g_steal_pointer(&signature), format);
    return format;
}

static const struct format *format_by_event(struct journal *journal, const struct pav_row *row)
{
    struct format *format = g_hash_table_lookup(journal->by_event, row->event);
    if (format && format_fits(format, row->values))
        return format;
    if (!(format = format_by_signature(journal, row)))
        return NULL;
    format->is_emitted = true;
    if (g_hash_table_size(journal->by_event) == MAX_FORMATS)
        g_hash_table_remove_all(journal->by_event);
    g_hash_table_insert(journal->by_event, (void *)row->event, format);
    return format;
}

static struct chunk *current_chunk(struct journal *journal)
{
    struct chunk *chunk = g_queue_peek_tail(&journal->chunks);
    if (chunk && chunk->records->len < CHUNK_SIZE / 16 * 15)
        return chunk;
    chunk = g_new(struct chunk, 1);
    *chunk = (struct chunk){g_byte_array_sized_new(CHUNK_SIZE), INT64_MIN};
    g_queue_push_tail(&journal->chunks, chunk);
    g_hash_table_remove_all(journal->named);
    return chunk;
}

static int32_t id_by_role(const struct pav_row *row, uint32_t role)
{
    const struct pav_value *value = pav_row_role(row, role);
    return value->kind == PAV_INT || value->kind == PAV_UINT ? (int32_t)value->as.i : 0;
}

static void name_thread(struct journal *journal, struct chunk *chunk, struct stamp stamp,
                        const struct pav_value *comm)
{
    if (comm->kind != PAV_TEXT)
        return;
    void *tid = GINT_TO_POINTER(stamp.tid);
    void *name = GUINT_TO_POINTER((guint)hash_bytes(0, comm->as.text, comm->length) | 1);
    if (g_hash_table_lookup(journal->named, tid) != name) {
        g_hash_table_insert(journal->named, tid, name);
        records_put_comm(chunk->records, stamp, comm->as.text);
    }
}

static size_t weight_of_row(const struct pav_row *row)
{
    return ROW_OVERHEAD + row->event->n_fields * sizeof(struct pav_value);
}

static bool is_too_old(const struct journal *journal, int64_t time)
{
    return journal->horizon > time && journal->horizon - time > journal->max_age;
}

/* Readings have half of the room, so that a flood of other events leaves their plots whole. */
static void keep_reading(struct journal *journal, const struct pav_row *row)
{
    const struct pav_host *host = journal->self->host;
    g_queue_push_tail(&journal->readings, (void *)host->row_ref(row));
    journal->readings_weight += weight_of_row(row);
    for (const struct pav_row *oldest; (oldest = g_queue_peek_head(&journal->readings));) {
        bool is_old = is_too_old(journal, oldest->time);
        if (!is_old && journal->readings_weight <= journal->max_weight / 2)
            break;
        journal->squeezed_at = is_old ? journal->squeezed_at : oldest->time;
        journal->readings_weight -= weight_of_row(oldest);
        host->row_unref(g_queue_pop_head(&journal->readings));
    }
}

static void trim(struct journal *journal)
{
    while (journal->chunks.length > 1) {
        struct chunk *oldest = g_queue_peek_head(&journal->chunks);
        if (!is_too_old(journal, oldest->latest)) {
            if (journal->weight + journal->readings_weight <= journal->max_weight)
                return;
            pav_count(journal->forgotten, oldest->n_samples);
            journal->squeezed_at = MAX(journal->squeezed_at, oldest->latest);
        }
        journal->weight -= oldest->records->len;
        chunk_free(g_queue_pop_head(&journal->chunks));
    }
}

/* A finding comes after all the rows of its batch, which may span any time. */
static void move_horizon(struct journal *journal, const struct pav_row *row)
{
    if (++journal->n_rows % PAV_BATCH_ROWS == 0) {
        journal->horizon = journal->next_horizon;
        journal->next_horizon = row->time;
    }
}

void journal_add_reading(struct journal *journal, const struct pav_row *row)
{
    move_horizon(journal, row);
    keep_reading(journal, row);
}

static void append(struct journal *journal, const struct format *format, const struct pav_row *row)
{
    if (!format) {
        pav_count(journal->forgotten, 1);
        return;
    }
    struct stamp stamp = {row->time, id_by_role(row, PAV_ROLE_PID), id_by_role(row, PAV_ROLE_TID),
                          id_by_role(row, PAV_ROLE_CPU)};
    struct chunk *chunk = current_chunk(journal);
    guint before = chunk->records->len;
    name_thread(journal, chunk, stamp, pav_row_role(row, PAV_ROLE_COMM));
    format_encode(format, journal->raw, stamp.tid, row->values);
    records_put_sample(chunk->records, &(struct sample){format->id, stamp, 1, NULL, journal->raw});
    chunk->latest = MAX(chunk->latest, row->time);
    chunk->n_samples++;
    journal->weight += chunk->records->len - before;
    trim(journal);
}

void journal_add(struct journal *journal, const struct pav_row *row)
{
    move_horizon(journal, row);
    if (row->event->flags & PAV_EVENT_METRIC || pav_event_role(row->event, PAV_ROLE_TID) < 0)
        keep_reading(journal, row);
    append(journal, format_by_event(journal, row), row);
}

void journal_add_made(struct journal *journal, const struct pav_row *row)
{
    move_horizon(journal, row);
    append(journal, format_by_signature(journal, row), row);
}

/* ---- Reading --------------------------------------------------------------------------------- */

bool journal_has_seen(const struct journal *journal, const char *prefix, const char *suffix)
{
    for (guint i = 0; i < journal->formats->len; i++) {
        const struct format *format = journal->formats->pdata[i];
        if (format->is_emitted && g_str_has_prefix(format->name, prefix) &&
            g_str_has_suffix(format->name, suffix))
            return true;
    }
    return false;
}

static void visit_chunk(const struct chunk *chunk, int64_t from, int64_t to, record_visitor visit,
                        void *context)
{
    struct perf_event_header header;
    for (guint at = 0; at < chunk->records->len; at += header.size) {
        const uint8_t *record = chunk->records->data + at;
        memcpy(&header, record, sizeof header);
        int64_t time = records_time(record);
        if (time <= to && (time >= from || header.type != PERF_RECORD_SAMPLE))
            visit(context, record, header.size);
    }
}

void journal_each(const struct journal *journal, int64_t from, int64_t to, record_visitor visit,
                  void *context)
{
    for (const GList *link = journal->chunks.head; link; link = link->next)
        if (((const struct chunk *)link->data)->latest >= from)
            visit_chunk(link->data, from, to, visit, context);
}
