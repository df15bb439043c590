#include "collector.h"

#include "common/html/html.h"
#include "common/output/json.h"

#include <pavcore/helpers.h>

extern const struct html_asset report_assets[];

static const struct view *const views[] = {
    &metrics_view, &rankings_view, &findings_view, &io_view, &profile_view, &tables_view,
};

enum { N_VIEWS = G_N_ELEMENTS(views) };

struct collector {
    struct report report;
    void *of_view[N_VIEWS];
    uint64_t lost_events;
    uint64_t lost_findings;
};

uint32_t report_subscribe(struct report *report, const char *subject, uint32_t flags)
{
    report->n_own_inputs++;
    return report->subscribe(report->self, subject, flags);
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

struct collector *collector_new(struct report settings)
{
    struct collector *collector = g_new0(struct collector, 1);
    collector->report = settings;
    collector->report.notes = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < N_VIEWS; i++) {
        collector->of_view[i] = g_malloc0(views[i]->state_size);
        if (views[i]->create)
            views[i]->create(collector->of_view[i], &collector->report);
    }
    return collector;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    for (size_t i = 0; i < N_VIEWS; i++) {
        if (views[i]->destroy)
            views[i]->destroy(collector->of_view[i]);
        g_free(collector->of_view[i]);
    }
    g_ptr_array_unref(collector->report.notes);
    g_free(collector);
}

struct report *collector_report(struct collector *collector)
{
    return &collector->report;
}

bool collector_bind(struct collector *collector, uint32_t input, const struct pav_event *event,
                    int32_t field)
{
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->bind && !views[i]->bind(collector->of_view[i], input, event, field))
            return false;
    return true;
}

void collector_row(struct collector *collector, const struct pav_row *row)
{
    reach(&collector->report, row->time);
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->row)
            views[i]->row(collector->of_view[i], row);
}

void collector_finding(struct collector *collector, const struct pav_finding *finding)
{
    reach(&collector->report, finding->time);
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->finding)
            views[i]->finding(collector->of_view[i], finding);
}

void collector_table(struct collector *collector, const struct pav_table *table)
{
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->table)
            views[i]->table(collector->of_view[i], table);
}

void collector_lost(struct collector *collector, const struct pav_loss *loss)
{
    collector->lost_events += loss->events;
    collector->lost_findings += loss->findings;
}

void collector_plot(struct collector *collector, const struct pav_row *row, int32_t field)
{
    struct pav_row named = *row;
    named.input = collector->report.n_own_inputs;
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i] == &metrics_view &&
            metrics_view.bind(collector->of_view[i], named.input, row->event, field))
            metrics_view.row(collector->of_view[i], &named);
}

void collector_entry(struct collector *collector, const struct profile_entry *entry)
{
    for (size_t i = 0; i < N_VIEWS; i++)
        if (views[i]->entry)
            views[i]->entry(collector->of_view[i], entry);
}

static void put_views(struct collector *collector, GString *data)
{
    g_string_append(data, ",\"views\":{");
    for (size_t i = 0; i < N_VIEWS; i++) {
        json_put_key(data, views[i]->name);
        size_t length = data->len;
        views[i]->write(collector->of_view[i], data);
        if (data->len == length)
            g_string_append(data, "null");
    }
    g_string_append_c(data, '}');
}

static void put_notes(struct collector *collector, GString *data)
{
    if (collector->lost_events > 0)
        report_note(&collector->report,
                    "%" G_GUINT64_FORMAT " events were lost, and are missing here.",
                    collector->lost_events);
    if (collector->lost_findings > 0)
        report_note(&collector->report, "%" G_GUINT64_FORMAT " findings came too fast to be kept.",
                    collector->lost_findings);
    g_string_append(data, ",\"notes\":[");
    for (guint i = 0; i < collector->report.notes->len; i++) {
        json_put_next(data);
        json_put_text(data, collector->report.notes->pdata[i]);
    }
    g_string_append_c(data, ']');
}

void collector_render(struct collector *collector, const char *title, GString *page)
{
    const struct report *report = &collector->report;
    g_autoptr(GString) data = html_data_new(report->self, title);
    put_views(collector, data);
    put_notes(collector, data);
    json_put_key(data, "duration");
    json_put_seconds(data, report->end);
    json_put_key(data, "start");
    json_put_seconds(data, report->start);
    json_put_member(data, "selectsFinding", pav_bool(report->selects_finding));
    html_render(page, report_assets, "report.js", data);
}
