/* The perfetto action: the profile, metrics and findings as Chrome's trace-event JSON. */
#include "trace.h"

#include "common/output/file.h"
#include "common/output/first-input.h"
#include "common/output/json.h"
#include "common/profile/metric.h"

#include <pavcore/helpers.h>

/* Any further input was named under `events:`. */
enum { METRICS_INPUT, PROFILE_INPUT };

struct perfetto {
    struct output_file file;
    struct trace trace;
    GHashTable *first_inputs;
};

static int32_t perfetto_create(struct pav_instance *self)
{
    struct perfetto *perfetto = self->state;
    perfetto->first_inputs = g_hash_table_new(NULL, NULL);
    self->host->subscribe(self, "*", PAV_INPUT_PASSIVE);
    self->host->subscribe(self, PROFILE_EVENTS, PAV_INPUT_OPTIONAL | PAV_INPUT_STACKS);
    return output_file_check(self, pav_option_text(self, "path"));
}

static int32_t perfetto_bind(struct pav_instance *self, uint32_t input,
                             const struct pav_event *event, int32_t field)
{
    return input != METRICS_INPUT || event->flags & PAV_EVENT_METRIC ? PAV_OK : PAV_NO;
}

static int32_t perfetto_start(struct pav_instance *self)
{
    struct perfetto *perfetto = self->state;
    if (output_file_open(&perfetto->file, self, pav_option_text(self, "path"), false) != PAV_OK)
        return PAV_ERROR;
    trace_start(&perfetto->trace, perfetto->file.text);
    return PAV_OK;
}

static int32_t id_of(const struct pav_row *row, uint32_t role)
{
    return row && pav_is_number(pav_row_role(row, role)) ? (int32_t)pav_row_role(row, role)->as.i
                                                         : 0;
}

/* Opens an instant on the row's thread, or else across the whole trace, and then its `args`. */
static void open_instant(struct pav_instance *self, const char *name, const char *category,
                         int64_t time, const struct pav_row *row)
{
    struct trace *trace = &((struct perfetto *)self->state)->trace;
    int32_t tid = id_of(row, PAV_ROLE_TID);
    trace_open_event(trace, "i", name, time - self->run->origin, id_of(row, PAV_ROLE_PID), tid);
    json_put_member(trace->text, "cat", pav_text(category));
    json_put_member(trace->text, "s", pav_text(tid ? "t" : "g"));
    g_string_append(trace->text, ",\"args\":{");
}

/* Readers hold numbers as doubles, which would round an address. */
static void put_argument(GString *text, const char *name, const struct pav_value *value)
{
    const int64_t largest_exact = INT64_C(1) << 53;
    char digits[PAV_NUMBER_TEXT];
    bool rounds =
        (value->kind == PAV_UINT && value->as.u > (uint64_t)largest_exact) ||
        (value->kind == PAV_INT && (value->as.i > largest_exact || value->as.i < -largest_exact));
    json_put_member(text, name, rounds ? pav_text(pav_number_format(value, NULL, digits)) : *value);
}

static void put_plain_event(struct pav_instance *self, const struct pav_row *row)
{
    GString *text = ((struct perfetto *)self->state)->trace.text;
    open_instant(self, row->event->name, "event", row->time, row);
    for (uint32_t i = 0; i < row->event->n_fields; i++)
        put_argument(text, row->event->fields[i]->name, &row->values[i]);
    g_string_append(text, "}}");
}

static void put_counters(struct pav_instance *self, const struct pav_row *row)
{
    struct trace *trace = &((struct perfetto *)self->state)->trace;
    g_autoptr(GString) labels = g_string_new(NULL);
    metric_read_labels(labels, row);
    g_autofree char *name =
        g_strconcat(row->event->name, labels->len ? " " : "", labels->str, NULL);
    trace_open_event(trace, "C", name, row->time - self->run->origin, 0, 0);
    g_string_append(trace->text, ",\"args\":{");
    for (uint32_t i = 0; i < row->event->n_fields; i++)
        if (metric_is_reading(row, i))
            json_put_member(trace->text, row->event->fields[i]->name,
                            pav_float(pav_to_double(&row->values[i])));
    g_string_append(trace->text, "}}");
}

static void put_profile(struct pav_instance *self, const struct pav_row *row)
{
    struct trace *trace = &((struct perfetto *)self->state)->trace;
    struct profile_entry entry = profile_entry_read(self, row);
    if (profile_entry_is_time(&entry))
        trace_add_entry(trace, &entry);
    else if (entry.kind == PROFILE_THREAD_END)
        trace_end_thread(trace, &entry);
}

static int32_t perfetto_row(struct pav_instance *self, const struct pav_row *row)
{
    struct perfetto *perfetto = self->state;
    bool is_metric = row->event->flags & PAV_EVENT_METRIC;
    if (row->input == PROFILE_INPUT) {
        put_profile(self, row);
    } else if ((is_metric || row->input != METRICS_INPUT) &&
               row_is_from_first_input(perfetto->first_inputs, row)) {
        if (is_metric)
            put_counters(self, row);
        else
            put_plain_event(self, row);
    }
    return output_file_commit(&perfetto->file);
}

static int32_t perfetto_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct perfetto *perfetto = self->state;
    GString *text = perfetto->trace.text;
    open_instant(self, finding->rule ? finding->rule : finding->detector, "finding", finding->time,
                 finding->row);
    json_put_member(text, "detector", pav_text(finding->detector));
    json_put_member(text, "event", pav_text(finding->event));
    json_put_member(text, "message", pav_text(finding->message));
    put_argument(text, "value", &finding->value);
    for (uint32_t i = 0; i < finding->n_details; i++)
        put_argument(text, finding->details[i].name, &finding->details[i].value);
    g_string_append(text, "}}");
    return output_file_commit(&perfetto->file);
}

static int32_t perfetto_tick(struct pav_instance *self)
{
    struct perfetto *perfetto = self->state;
    return output_file_flush(&perfetto->file);
}

static int32_t perfetto_finish(struct pav_instance *self)
{
    struct perfetto *perfetto = self->state;
    trace_finish(&perfetto->trace);
    if (perfetto->trace.stacks->full)
        pav_log(self, PAV_LOG_WARNING, STACKS_FULL_WARNING);
    return output_file_finish(&perfetto->file);
}

static void perfetto_destroy(struct pav_instance *self)
{
    struct perfetto *perfetto = self->state;
    trace_clear(&perfetto->trace);
    g_clear_pointer(&perfetto->first_inputs, g_hash_table_unref);
    output_file_close(&perfetto->file);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT, .fallback = "pavcore-trace.json",
                   .help = "The file to write, or - for standard output"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_ALL_FINDINGS,
        .name = "perfetto",
        .summary = "Writes the profile, metrics and findings as a trace that Perfetto opens",
        .options = options,
        .state_size = sizeof(struct perfetto),
        .create = perfetto_create,
        .bind = perfetto_bind,
        .start = perfetto_start,
        .row = perfetto_row,
        .finding = perfetto_finding,
        .tick = perfetto_tick,
        .finish = perfetto_finish,
        .destroy = perfetto_destroy,
    };
    return &plugin;
}
