/* The report action: hands the run to each view, and writes what they collected as one page. */
#include "view.h"

#include "common/html/html.h"
#include "common/output/file.h"
#include "common/output/json.h"

#include <pavcore/helpers.h>

extern const struct html_asset report_assets[];

static const struct view *const views[] = {
    &metrics_view, &findings_view, &io_view, &profile_view, &tables_view,
};

enum { N_VIEWS = G_N_ELEMENTS(views) };

struct state {
    struct report report;
    void *of_view[N_VIEWS];
    uint64_t lost_events;
    uint64_t lost_findings;
};

uint32_t report_subscribe(struct report *report, const char *subject, uint32_t flags)
{
    report->n_own_inputs++;
    return report->self->host->subscribe(report->self, subject, flags);
}

void report_note(struct report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(report->notes, note, g_str_equal, NULL))
        g_ptr_array_add(report->notes, g_steal_pointer(&note));
}

static void reach(struct report *report, int64_t time)
{
    report->end = MAX(report->end, time - report->self->run->origin);
}

static int32_t report_create(struct pav_instance *self)
{
    struct state *state = self->state;
    state->report = (struct report){.self = self, .notes = g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < N_VIEWS; i++) {
        state->of_view[i] = g_malloc0(views[i]->state_size);
        if (views[i]->create)
            views[i]->create(state->of_view[i], &state->report);
    }
    return output_file_check(self, pav_option_text(self, "path"));
}

static int32_t report_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                           int32_t field)
{
    struct state *state = self->state;
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->bind && !views[i]->bind(state->of_view[i], input, event, field))
            return PAV_NO;
    return PAV_OK;
}

static int32_t report_row(struct pav_instance *self, const struct pav_row *row)
{
    struct state *state = self->state;
    reach(&state->report, row->time);
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->row)
            views[i]->row(state->of_view[i], row);
    return PAV_OK;
}

static int32_t report_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct state *state = self->state;
    reach(&state->report, finding->time);
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->finding)
            views[i]->finding(state->of_view[i], finding);
    return PAV_OK;
}

static int32_t report_table(struct pav_instance *self, const struct pav_table *table)
{
    struct state *state = self->state;
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->table)
            views[i]->table(state->of_view[i], table);
    return PAV_OK;
}

static void report_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct state *state = self->state;
    state->lost_events += loss->events;
    state->lost_findings += loss->findings;
}

static void put_views(struct state *state, GString *data)
{
    g_string_append(data, ",\"views\":{");
    for (size_t i = 0; i < N_VIEWS; i++) {
        json_put_key(data, views[i]->name);
        size_t length = data->len;
        views[i]->write(state->of_view[i], data);
        if (data->len == length)
            g_string_append(data, "null");
    }
    g_string_append_c(data, '}');
}

static void put_notes(struct state *state, GString *data)
{
    if (state->lost_events > 0)
        report_note(&state->report, "%" G_GUINT64_FORMAT " events were lost, and are missing here.",
                    state->lost_events);
    if (state->lost_findings > 0)
        report_note(&state->report, "%" G_GUINT64_FORMAT " findings came too fast to be kept.",
                    state->lost_findings);
    g_string_append(data, ",\"notes\":[");
    for (guint i = 0; i < state->report.notes->len; i++) {
        json_put_next(data);
        json_put_text(data, state->report.notes->pdata[i]);
    }
    g_string_append_c(data, ']');
}

static int32_t report_finish(struct pav_instance *self)
{
    struct state *state = self->state;
    g_autoptr(GString) data = html_data_new(self, pav_option_text(self, "title"));
    put_views(state, data);
    put_notes(state, data);
    json_put_key(data, "duration");
    json_put_seconds(data, state->report.end);

    const char *path = pav_option_text(self, "path");
    if (html_write(self, path, report_assets, "report.js", data) != PAV_OK)
        return PAV_ERROR;
    pav_log(self, PAV_LOG_SUMMARY, "wrote %s", path);
    return PAV_OK;
}

static void report_destroy(struct pav_instance *self)
{
    struct state *state = self->state;
    for (size_t i = 0; i < N_VIEWS; i++) {
        if (state->of_view[i] && views[i]->destroy)
            views[i]->destroy(state->of_view[i]);
        g_free(state->of_view[i]);
    }
    g_clear_pointer(&state->report.notes, g_ptr_array_unref);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT, .fallback = "pavcore-report.html",
                   .help = "The page to write"),
        PAV_OPTION(.name = "title", .type = PAV_OPTION_TEXT,
                   .help = "Its heading; by default, the command or process that was watched"),
        PAV_OPTION(.name = "profile", .type = PAV_OPTION_BOOL, .fallback = "true",
                   .help = "Profile the target or the recording, if there is one that allows it"),
        PAV_OPTION(.name = "max-samples", .type = PAV_OPTION_INT, .fallback = "1200000",
                   .minimum = "100", .maximum = "20000000",
                   .help = "How many samples to keep; beyond that, time becomes coarser"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_ALL_FINDINGS,
        .name = "report",
        .summary =
            "Writes one HTML file: metrics, findings and threads over time, and flame graphs",
        .options = options,
        .state_size = sizeof(struct state),
        .create = report_create,
        .bind = report_bind,
        .row = report_row,
        .finding = report_finding,
        .table = report_table,
        .lost = report_lost,
        .finish = report_finish,
        .destroy = report_destroy,
    };
    return &plugin;
}
