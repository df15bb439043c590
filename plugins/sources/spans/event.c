#include "event.h"

#include "common/parse/number.h"

enum { MAX_EXTRAS = 256 };
enum {
    MSG,
    PATH,
    DURATION,
    SELF,
    DEPTH,
    RUN,
    RUN_NUMBER,
    RUN_DATE,
    PID,
    TID,
    NUMBER,
    PARENT,
    EXTRAS,
    N_OWN_FIELDS
};

#define PID_EXTRA "pavcore_pid" /* From pavcore-span. It becomes the field `pid`. */

static const struct pav_field own_fields[N_OWN_FIELDS] = {
    [MSG] = PAV_FIELD(.name = "msg", .kind = PAV_TEXT, .help = "The step's message"),
    [PATH] = PAV_FIELD(.name = "path", .kind = PAV_TEXT,
                       .help = "The messages from the root down, joined by /"),
    [DURATION] =
        PAV_FIELD(.name = "duration", .kind = PAV_INT, .unit = "ns", .flags = PAV_FIELD_DEFAULT),
    [SELF] = PAV_FIELD(.name = "self", .kind = PAV_INT, .unit = "ns",
                       .help = "The time that no child covers"),
    [DEPTH] = PAV_FIELD(.name = "depth", .kind = PAV_INT, .help = "0 for a root"),
    [RUN] = PAV_FIELD(.name = "run", .kind = PAV_TEXT, .help = "The file"),
    [RUN_NUMBER] = PAV_FIELD(.name = "run_number", .kind = PAV_INT,
                             .help = "From 1, in the order of the baselines"),
    [RUN_DATE] = PAV_FIELD(.name = "run_date", .kind = PAV_TEXT,
                           .help = "The baseline, as 2024-03-01T12:00:00Z"),
    [PID] = PAV_FIELD(.name = "pid", .kind = PAV_INT, .role = PAV_ROLE_PID,
                      .help = "In a Chrome trace, or of pavcore-span under pavcore"),
    [TID] = PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID,
                      .help = "In a Chrome trace"),
    [NUMBER] = PAV_FIELD(.name = "span_number", .kind = PAV_INT, .flags = PAV_FIELD_PRIVATE,
                         .help = "Unique in its run, from 1"),
    [PARENT] = PAV_FIELD(.name = "span_parent", .kind = PAV_INT, .flags = PAV_FIELD_PRIVATE,
                         .help = "Its parent's span_number; 0 for a root"),
    [EXTRAS] = PAV_FIELD(.name = "span_extras", .kind = PAV_TEXT, .flags = PAV_FIELD_PRIVATE,
                         .help = "Its extras as KEY=VALUE, but for exit_status"),
};

void span_event_init(struct span_event *event, struct pav_instance *self)
{
    *event = (struct span_event){
        .self = self,
        .extras = g_ptr_array_new_with_free_func(g_free),
        .field_of = g_hash_table_new(g_str_hash, g_str_equal),
        .omitted_extras = self->host->counter(self, "omitted-extras"),
    };
}

void span_event_clear(struct span_event *event)
{
    g_hash_table_unref(event->field_of);
    g_ptr_array_unref(event->extras);
}

static const struct json_item *first_extra(const struct json_item *extras)
{
    return extras && extras->type == JSON_ITEM_OBJECT ? json_item_first(extras) : NULL;
}

static void learn_extras(struct span_event *event, const struct json_item *extras)
{
    for (const struct json_item *extra = first_extra(extras); extra; extra = extra->next) {
        if (extra->value.kind == PAV_NONE || strcmp(extra->key, PID_EXTRA) == 0 ||
            g_hash_table_contains(event->field_of, extra->key))
            continue;
        if (event->extras->len < MAX_EXTRAS) {
            char *key = g_strdup(extra->key);
            g_hash_table_insert(event->field_of, key,
                                GUINT_TO_POINTER(N_OWN_FIELDS + event->extras->len));
            g_ptr_array_add(event->extras, key);
            continue;
        }
        if (*event->omitted_extras == 0)
            pav_log(event->self, PAV_LOG_WARNING,
                    "there are more than %d different extras; \"%s\" and later ones are left out",
                    MAX_EXTRAS, extra->key);
        pav_count(event->omitted_extras, 1);
    }
}

void span_event_learn(struct span_event *event, const struct run *run)
{
    for (guint i = 0; i < run->spans->len; i++)
        for (size_t end = 0; end < G_N_ELEMENTS(run_span(run, i)->extras); end++)
            learn_extras(event, run_span(run, i)->extras[end]);
}

static char *name_of_extra(const char *key)
{
    bool taken = !*key;
    for (size_t i = 0; i < N_OWN_FIELDS; i++)
        taken |= strcmp(own_fields[i].name, key) == 0;
    return g_strconcat(taken ? "extra_" : "", key, NULL);
}

int32_t span_event_declare(struct span_event *event)
{
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_array_append_vals(fields, own_fields, N_OWN_FIELDS);
    for (guint i = 0; i < event->extras->len; i++) {
        g_ptr_array_add(names, name_of_extra(event->extras->pdata[i]));
        struct pav_field field = PAV_FIELD(.name = names->pdata[i], .help = "An extra");
        g_array_append_val(fields, field);
    }
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .flags = PAV_EVENT_AT_START,
                                          .name = "span",
                                          .help = "A measured step, stamped at its start",
                                          .fields = (struct pav_field *)fields->data};
    event->declared = event->self->host->declare(event->self, &declaration);
    return event->declared ? PAV_OK : PAV_ERROR;
}

/* A dump's extras are all strings, and `jobs > 2` should still work. A version such as 1.10, or an
 * id such as 007, is not quite a number, so it stays text. */
static struct pav_value typed(struct pav_value value)
{
    struct pav_value number;
    if (value.kind != PAV_TEXT || value.length == 0 ||
        number_scan(value.as.text, value.length, &number) != value.length)
        return value;
    char plain[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(plain, sizeof plain, "%.15g", pav_to_double(&number));
    return strcmp(plain, value.as.text) == 0 ? number : value;
}

static void fill_extras(const struct span_event *event, const struct json_item *extras,
                        struct pav_value *values)
{
    for (const struct json_item *extra = first_extra(extras); extra; extra = extra->next) {
        guint field = GPOINTER_TO_UINT(g_hash_table_lookup(event->field_of, extra->key));
        if (field)
            values[field] = typed(extra->value);
        else if (strcmp(extra->key, PID_EXTRA) == 0 && typed(extra->value).kind == PAV_INT)
            values[PID] = typed(extra->value);
    }
}

static void describe_extras(const struct span_event *event, const struct pav_value *values,
                            GString *text)
{
    g_string_truncate(text, 0);
    for (guint i = 0; i < event->extras->len; i++) {
        const char *key = event->extras->pdata[i];
        const struct pav_value *value = &values[N_OWN_FIELDS + i];
        if (value->kind == PAV_NONE || strcmp(key, "exit_status") == 0)
            continue;
        g_string_append_printf(text, "%s%s=", text->len > 0 ? " " : "", key);
        if (value->kind == PAV_TEXT)
            g_string_append(text, value->as.text);
        else if (value->kind == PAV_BOOL)
            g_string_append(text, value->as.i ? "true" : "false");
        else
            g_string_append_printf(text, "%.15g", pav_to_double(value));
    }
}

/* NULL for a Chrome trace. */
static char *date_of(const struct run *run)
{
    if (run->baseline == 0)
        return NULL;
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(run->baseline / PAV_SECOND);
    return g_date_time_format_iso8601(date);
}

int32_t span_event_emit(const struct span_event *event, const struct run *run, const char *name,
                        guint number, int64_t zero)
{
    struct pav_writer *writer = pav_writer_new(event->self);
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) extras = g_string_new(NULL);
    g_autofree char *date = date_of(run);
    struct pav_value values[N_OWN_FIELDS + MAX_EXTRAS];
    for (guint i = 0; i < run->in_order->len; i++) {
        const struct span *span = run->in_order->pdata[i];
        run_path(run, span, path);
        values[MSG] = pav_text(span->message);
        values[PATH] = pav_text(path->str);
        values[DURATION] = pav_int(span->end - span->start);
        values[SELF] = pav_int(span->self);
        values[DEPTH] = pav_int(span->depth);
        values[RUN] = pav_text(name);
        values[RUN_NUMBER] = pav_int(number);
        values[RUN_DATE] = pav_text(date);
        values[PID] = span->pid;
        values[TID] = span->tid;
        memset(values + N_OWN_FIELDS, 0, event->extras->len * sizeof *values);
        for (size_t end = 0; end < G_N_ELEMENTS(span->extras); end++)
            fill_extras(event, span->extras[end], values);
        describe_extras(event, values, extras);
        values[NUMBER] = pav_int(span - run_span(run, 0) + 1);
        values[PARENT] = pav_int(span->parent + 1);
        values[EXTRAS] = pav_text(extras->str);
        pav_writer_add(writer, event->declared, zero + span->start, values, NULL);
    }
    int32_t status = pav_writer_flush(writer);
    pav_writer_free(writer);
    return status;
}
