/* The latency detector: pairs the event that begins something with the one that ends it. */
#include <math.h>

#include "ends.h"

/* A result has the fields of the event that began it, and then these. */
enum { RESULT_RET, RESULT_DURATION, N_RESULT_FIELDS };

/* What is known of an event that was bound to one of the two inputs. */
struct kind {
    uint64_t call;                  /* The same number for both ends of a call. */
    bool has_key_subject;           /* It was named as EVENT.FIELD. */
    const struct pav_event *result; /* For a beginning: what its pairs are emitted as. */
};

struct latency {
    struct ends ends;
    struct calls calls;
    GArray *kinds; /* For each side of each event id. */
    GHashTable *call_numbers;
    uint32_t n_key_columns; /* They follow column 0; the one after them is `ret`. */
    uint32_t max_open;
    const struct pav_value *above;
    struct pav_writer *writer;
    GArray *values;
    uint64_t *pairs, *unpaired, *voided, *evicted;
};

static struct kind *kind_of(const struct latency *latency, const struct pav_event *event,
                            uint32_t side)
{
    return &g_array_index(latency->kinds, struct kind, event->id * N_SIDES + side);
}

/* ---- Planning -------------------------------------------------------------------------------- */

/* Returns the number of columns. */
static uint32_t want_key(struct pav_instance *self, const struct ends *ends, enum side side)
{
    uint32_t last = 0;
    for (char **field = ends->keys[side]; *field; field++)
        last = self->host->want(self, side, *field, PAV_ROLE_NONE, 0);
    if (last == 0)
        last = self->host->want(self, side, NULL, PAV_ROLE_TID, 0);
    if (ends->pairing == PAIR_FUNCTIONS) {
        self->host->want(self, side, "function", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
        last = self->host->want(self, side, "sp", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    }
    return last;
}

static int32_t create(struct pav_instance *self)
{
    struct latency *latency = self->state;
    const struct pav_host *host = self->host;
    calls_init(&latency->calls, host);
    latency->kinds = g_array_new(FALSE, TRUE, sizeof(struct kind));
    latency->call_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    latency->writer = pav_writer_new(self);
    latency->values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    latency->max_open = (uint32_t)pav_option_int(self, "max-open");
    latency->above = host->option(self, "above", 0);
    latency->pairs = host->counter(self, "pairs");
    latency->unpaired = host->counter(self, "unpaired");
    latency->voided = host->counter(self, "voided");
    latency->evicted = host->counter(self, "evicted");
    if (ends_read(&latency->ends, self) != PAV_OK)
        return PAV_ERROR;

    for (enum side side = BEGIN; side < N_SIDES; side++) {
        bool is_main = side == BEGIN && !self->function;
        host->subscribe(self, latency->ends.events[side],
                        PAV_INPUT_ORDERED | (is_main ? PAV_INPUT_MAIN : 0));
        latency->n_key_columns = want_key(self, &latency->ends, side);
    }
    host->want(self, END, "ret", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    return PAV_OK;
}

static char *name_result(struct pav_instance *self, const char *call)
{
    const struct ends *ends = &((struct latency *)self->state)->ends;
    if (!self->function)
        return g_strdup(self->name);
    /* Under a glob, the name says which system call it was. */
    return ends->pairing == PAIR_SYSCALLS ? g_strdup_printf("latency(syscalls:%s)", call)
                                          : g_strdup(self->subject);
}

static const struct pav_event *declare_result(struct pav_instance *self,
                                              const struct pav_event *begin, const char *call)
{
    static const struct pav_field added[N_RESULT_FIELDS] = {
        [RESULT_RET] = PAV_FIELD(.name = "ret", .help = "What the call returned"),
        [RESULT_DURATION] = PAV_FIELD(.name = "duration", .kind = PAV_INT, .unit = "ns",
                                      .flags = PAV_FIELD_DEFAULT),
    };
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    for (uint32_t i = 0; i < begin->n_fields; i++) {
        struct pav_field field = *begin->fields[i];
        field.flags &= ~PAV_FIELD_DEFAULT;
        if (g_str_equal(field.name, "ret"))
            field.name = "begin_ret";
        else if (g_str_equal(field.name, "duration"))
            field.name = "begin_duration";
        g_array_append_val(fields, field);
    }
    g_array_append_vals(fields, added, N_RESULT_FIELDS);
    g_autofree char *name = name_result(self, call);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .name = name,
                                          .fields = &g_array_index(fields, struct pav_field, 0)};
    return self->host->declare(self, &declaration);
}

static uint64_t number_call(struct latency *latency, const char *call)
{
    if (!g_hash_table_contains(latency->call_numbers, call))
        g_hash_table_insert(latency->call_numbers, g_strdup(call),
                            GUINT_TO_POINTER(g_hash_table_size(latency->call_numbers)));
    return GPOINTER_TO_UINT(g_hash_table_lookup(latency->call_numbers, call));
}

/* The core gives the same index for a field that was named and for the event's default one. */
static bool names_field(const char *subject, const struct pav_event *event, int32_t field)
{
    if (field < 0)
        return false;
    g_autofree char *plain = g_strdup_printf(".%s", event->fields[field]->name);
    g_autofree char *quoted = g_strdup_printf(".\"%s\"", event->fields[field]->name);
    return g_str_has_suffix(subject, plain) || g_str_has_suffix(subject, quoted);
}

static int32_t bind(struct pav_instance *self, uint32_t side, const struct pav_event *event,
                    int32_t field)
{
    struct latency *latency = self->state;
    const struct ends *ends = &latency->ends;
    g_array_set_size(latency->kinds, MAX(latency->kinds->len, (event->id + 1) * N_SIDES));
    g_autofree char *call = ends_call_name(ends, event->name);
    struct kind *kind = kind_of(latency, event, side);
    kind->call = number_call(latency, call);
    kind->has_key_subject = names_field(ends->events[side], event, field);

    if (kind->has_key_subject && (ends->pairing != PAIR_EVENTS || *ends->keys[side]))
        return pav_fail(self, "%s names a field, which would be a second key; leave it out",
                        ends->events[side]);
    if (!kind->has_key_subject && !*ends->keys[side] && pav_event_role(event, PAV_ROLE_TID) < 0)
        return pav_fail(self, "%s has no thread to pair it by; add key=FIELD", event->name);
    if (side == END)
        return PAV_OK;
    kind->result = declare_result(self, event, call);
    return kind->result ? PAV_OK : PAV_ERROR;
}

/* Asks of the beginnings what is asked of the results. */
static int32_t prepare(struct pav_instance *self)
{
    const struct latency *latency = self->state;
    bool has_results = false, needs_stacks = false;
    for (guint i = 0; i < latency->kinds->len; i++) {
        const struct pav_event *result = g_array_index(latency->kinds, struct kind, i).result;
        has_results |= result != NULL;
        needs_stacks |= result && result->stacks;
        for (uint64_t wanted = 0; result && wanted < result->n_wanted; wanted++) {
            const struct pav_field *field = result->fields[result->wanted[wanted]];
            if (field->flags & PAV_FIELD_PRIVATE)
                self->host->want(self, BEGIN, field->name, PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
        }
    }
    /* Of events that appear only in mid-stream, it is then too late to ask. */
    if (needs_stacks || !has_results)
        self->host->add_flags(self, BEGIN, PAV_INPUT_STACKS);
    return PAV_OK;
}

/* ---- Pairing --------------------------------------------------------------------------------- */

static uint64_t key_part(const struct pav_value *value)
{
    if (value->kind == PAV_FLOAT && fabs(value->as.f) < 0x1p63 && value->as.f == trunc(value->as.f))
        return (uint64_t)(int64_t)value->as.f;
    if (!pav_is_string(value))
        return value->kind == PAV_NONE ? 0 : value->as.u;
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (uint32_t i = 0; i < value->length; i++)
        hash = (hash ^ (uint8_t)value->as.text[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* False if the row lacks a part of it. */
static bool read_key(const struct latency *latency, const struct kind *kind,
                     const struct pav_batch *batch, uint32_t row, struct key *key)
{
    bool is_call = latency->ends.pairing != PAIR_EVENTS;
    *key = (struct key){.parts[MAX_KEY_PARTS - 1] = kind->call};
    for (uint32_t i = 0; i < latency->n_key_columns; i++) {
        const struct pav_value *value = &batch->columns[kind->has_key_subject ? 0 : i + 1][row];
        if (value->kind == PAV_NONE && (i == 0 || !is_call))
            return false;
        key->parts[i] = key_part(value);
    }
    return true;
}

/* Without a stack pointer to tell them apart, the calls of a recursion share one key. */
static bool may_nest(const struct latency *latency, const struct pav_batch *batch, uint32_t row)
{
    if (latency->ends.pairing != PAIR_FUNCTIONS)
        return latency->ends.nested;
    return batch->columns[latency->n_key_columns][row].kind == PAV_NONE;
}

static void begin_call(struct latency *latency, const struct key *key,
                       const struct pav_batch *batch, uint32_t row)
{
    struct calls *calls = &latency->calls;
    struct call *abandoned = may_nest(latency, batch, row) ? NULL : calls_find(calls, key);
    if (abandoned) {
        calls_remove(calls, abandoned);
        pav_count(latency->unpaired, 1);
    } else if (calls->by_age.length == latency->max_open) {
        calls_remove(calls, calls->by_age.head->data);
        pav_count(latency->evicted, 1);
    }
    struct call *call = calls_add(calls, key);
    call->time = batch->times[row];
    call->batch_row = row;
}

/* Whether anyone could want a pair of this length. Most are too short, and never become rows. */
static bool is_wanted(const struct pav_event *result, const struct pav_filter *filter,
                      const struct pav_value *duration)
{
    uint32_t field = result->n_fields - N_RESULT_FIELDS + RESULT_DURATION;
    for (uint32_t i = 0; filter && i < filter->n_clauses; i++) {
        const struct pav_clause *clause = &filter->clauses[i];
        bool holds = true;
        for (const struct pav_test *test = clause->tests;
             holds && test < clause->tests + clause->n_tests; test++)
            holds = test->field != field || pav_value_test(duration, test->op, &test->value);
        if (holds)
            return true;
    }
    return filter && filter->n_clauses == 0;
}

static const struct pav_row *row_of(struct pav_instance *self, struct call *call,
                                    const struct pav_batch *batch)
{
    if (!call->row)
        call->row = self->host->retain(self, batch, call->batch_row);
    return call->row;
}

static void emit_pair(struct pav_instance *self, const struct pav_event *result,
                      const struct pav_row *begin, int64_t time, const struct pav_value *added)
{
    struct latency *latency = self->state;
    GArray *values = g_array_set_size(latency->values, 0);
    g_array_append_vals(values, begin->values, begin->event->n_fields);
    g_array_append_vals(values, added, N_RESULT_FIELDS);
    bool with_stack = is_wanted(result, result->stacks, &added[RESULT_DURATION]);
    pav_writer_add(latency->writer, result, time, &g_array_index(values, struct pav_value, 0),
                   with_stack ? pav_stack_of_row(self, begin) : NULL);
}

static void report_pair(struct pav_instance *self, const struct pav_row *begin, int64_t time,
                        const struct pav_value *added)
{
    const struct latency *latency = self->state;
    struct pav_detail ret = {.name = "ret", .value = added[RESULT_RET]};
    struct pav_finding finding = {.size = sizeof finding,
                                  .n_details = ret.value.kind != PAV_NONE,
                                  .details = &ret,
                                  .limit = *latency->above,
                                  .time = time,
                                  .row = begin,
                                  .event = begin->event->name,
                                  .field = "duration",
                                  .unit = "ns",
                                  .value = added[RESULT_DURATION]};
    self->host->report(self, NULL, 0, &finding);
}

static void end_call(struct pav_instance *self, struct call *call, const struct pav_batch *batch,
                     uint32_t row)
{
    struct latency *latency = self->state;
    int64_t time = batch->times[row];
    const struct pav_value added[N_RESULT_FIELDS] = {
        [RESULT_RET] = batch->columns[latency->n_key_columns + 1][row],
        [RESULT_DURATION] = pav_int((int64_t)((uint64_t)time - (uint64_t)call->time)),
    };
    const struct pav_event *begin = call->row ? call->row->event : batch->events[call->batch_row];
    const struct pav_event *result = kind_of(latency, begin, BEGIN)->result;
    if (is_wanted(result, result->rows, &added[RESULT_DURATION]))
        emit_pair(self, result, row_of(self, call, batch), time, added);
    if (latency->above && added[RESULT_DURATION].as.i > latency->above->as.i)
        report_pair(self, row_of(self, call, batch), time, added);
    calls_remove(&latency->calls, call);
}

/* One event may end one thing and begin the next, as sched_switch does. Its end then goes first. */
static bool is_also_an_end(const struct pav_batch *batch, uint32_t row)
{
    return row + 1 < batch->n_rows && batch->events[row] == batch->events[row + 1] &&
           batch->ids[row] == BEGIN && batch->ids[row + 1] == END;
}

/* Returns whether the row completed a pair. */
static bool take_row(struct pav_instance *self, const struct pav_batch *batch, uint32_t row)
{
    struct latency *latency = self->state;
    struct key key;
    bool has_key =
        read_key(latency, kind_of(latency, batch->events[row], batch->ids[row]), batch, row, &key);
    if (has_key && batch->ids[row] == BEGIN) {
        begin_call(latency, &key, batch, row);
        return false;
    }
    struct call *call = has_key ? calls_find(&latency->calls, &key) : NULL;
    if (call)
        end_call(self, call, batch, row);
    else
        pav_count(latency->unpaired, 1);
    return call != NULL;
}

static int32_t consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct latency *latency = self->state;
    uint64_t n_pairs = 0;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        bool swaps = is_also_an_end(batch, row);
        if (swaps)
            n_pairs += take_row(self, batch, row + 1);
        n_pairs += take_row(self, batch, row);
        row += swaps;
    }
    pav_count(latency->pairs, n_pairs);

    /* Those that began in this batch are the newest. */
    for (const GList *link = latency->calls.by_age.tail; link && !((struct call *)link->data)->row;
         link = link->prev)
        row_of(self, link->data, batch);
    return pav_writer_flush(latency->writer) == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

/* The end of an open call may be among the lost events, and the next call's beginning too. */
static void lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct latency *latency = self->state;
    pav_count(latency->voided, latency->calls.by_age.length);
    calls_remove_all(&latency->calls);
}

static int32_t finish(struct pav_instance *self)
{
    const struct latency *latency = self->state;
    if (*latency->evicted > 0)
        pav_log(self, PAV_LOG_WARNING,
                "more than %u were open at once, so the oldest were forgotten; set %s.max-open "
                "higher",
                latency->max_open, self->function ? "latency" : self->name);
    else if (*latency->pairs == 0 && *latency->unpaired > 1)
        pav_log(self, PAV_LOG_WARNING, "no %s was followed by a %s with the same key",
                latency->ends.events[BEGIN], latency->ends.events[END]);
    return PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct latency *latency = self->state;
    pav_writer_free(latency->writer);
    calls_clear(&latency->calls);
    ends_clear(&latency->ends);
    g_clear_pointer(&latency->kinds, g_array_unref);
    g_clear_pointer(&latency->values, g_array_unref);
    g_clear_pointer(&latency->call_numbers, g_hash_table_unref);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "begin", .type = PAV_OPTION_TEXT,
               .help = "The event that starts the clock. For a system call or a function, give "
                       "`event` instead."),
    PAV_OPTION(.name = "end", .type = PAV_OPTION_TEXT, .help = "The event that stops it."),
    PAV_OPTION(.name = "key", .type = PAV_OPTION_LIST,
               .help = "The fields that are equal in both, each as FIELD or BEGIN_FIELD:END_FIELD. "
                       "By default, the thread."),
    PAV_OPTION(.name = "nested", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "A second beginning with the same key lies inside the first, rather than "
                       "replacing it."),
    PAV_OPTION(.name = "above", .type = PAV_OPTION_DURATION, .minimum = "0ns",
               .help = "Report each pair that takes longer than this to the entry's actions."),
    PAV_OPTION(.name = "max-open", .type = PAV_OPTION_INT, .fallback = "65536", .minimum = "1",
               .maximum = "16777216",
               .help = "How many may wait for their end; beyond that, the oldest is forgotten."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const functions[] = {"latency", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "latency",
        .summary = "Times system calls, functions, or the span between any two events",
        .options = options,
        .functions = functions,
        .state_size = sizeof(struct latency),
        .create = create,
        .bind = bind,
        .prepare = prepare,
        .consume = consume,
        .lost = lost,
        .finish = finish,
        .destroy = destroy,
    };
    return &plugin;
}
