/* The view of metrics: a plot for each numeric field, with a line for each set of labels. */
#include "view.h"

#include "common/html/series.h"
#include "common/output/json.h"
#include "common/profile/metric.h"

#include <math.h>
#include <pavcore/helpers.h>

enum { MAX_PLOTS = 64, MAX_LINES = 16 };

struct line {
    char *labels;
    struct series series;
};

struct plot {
    const struct pav_event *event;
    uint32_t field;
    uint32_t input; /* An event that matches several inputs is taken from the first alone. */
    bool has_numbers;
    struct line lines[MAX_LINES];
    size_t n_lines;
};

struct metrics {
    struct report *report;
    uint32_t input;
    struct plot plots[MAX_PLOTS];
    size_t n_plots;
    bool full;
    GString *labels;
};

static void metrics_create(void *state, struct report *report)
{
    struct metrics *metrics = state;
    metrics->report = report;
    metrics->input = report_subscribe(report, "*", PAV_INPUT_PASSIVE);
    metrics->labels = g_string_new(NULL);
}

static struct plot *plot_of(struct metrics *metrics, uint32_t input, const struct pav_event *event,
                            uint32_t field)
{
    for (size_t i = 0; i < metrics->n_plots; i++)
        if (metrics->plots[i].event == event && metrics->plots[i].field == field)
            return &metrics->plots[i];
    if (metrics->n_plots == MAX_PLOTS) {
        metrics->full = true;
        return NULL;
    }
    metrics->plots[metrics->n_plots] = (struct plot){event, field, input};
    return &metrics->plots[metrics->n_plots++];
}

static bool metrics_bind(void *state, uint32_t input, const struct pav_event *event, int32_t field)
{
    struct metrics *metrics = state;
    if (input >= metrics->report->n_own_inputs && field >= 0 && !report_is_sampled(event))
        plot_of(metrics, input, event, (uint32_t)field);
    return input != metrics->input || event->flags & PAV_EVENT_METRIC;
}

static void plot_add(struct metrics *metrics, struct plot *plot, const struct pav_row *row)
{
    size_t i = 0;
    while (i < plot->n_lines && strcmp(plot->lines[i].labels, metrics->labels->str) != 0)
        i++;
    if (i == MAX_LINES) {
        metrics->full = true;
        return;
    }
    if (i == plot->n_lines)
        plot->lines[plot->n_lines++] = (struct line){g_strdup(metrics->labels->str), series_new()};

    const struct pav_value *value = &row->values[plot->field];
    plot->has_numbers |= pav_is_number(value);
    series_add(&plot->lines[i].series, row->time - metrics->report->self->run->origin,
               pav_is_number(value) ? pav_to_double(value) : NAN);
}

static void metrics_row(void *state, const struct pav_row *row)
{
    struct metrics *metrics = state;
    bool is_metric = row->event->flags & PAV_EVENT_METRIC;
    if (row->input < metrics->report->n_own_inputs && !(row->input == metrics->input && is_metric))
        return;

    for (uint32_t i = 0; is_metric && i < row->event->n_fields; i++)
        if (metric_is_reading(row, i))
            plot_of(metrics, row->input, row->event, i);
    if (is_metric)
        metric_read_labels(metrics->labels, row);
    else
        g_string_truncate(metrics->labels, 0);
    for (size_t i = 0; i < metrics->n_plots; i++)
        if (metrics->plots[i].event == row->event && metrics->plots[i].input == row->input)
            plot_add(metrics, &metrics->plots[i], row);
}

static void put_plot(struct metrics *metrics, struct plot *plot, GString *data)
{
    const struct pav_field *field = plot->event->fields[plot->field];
    g_string_append_c(data, '{');
    json_put_member(data, "event", pav_text(plot->event->name));
    json_put_member(data, "field", pav_text(field->name));
    json_put_member(data, "unit", pav_text(field->unit));
    json_put_member(data, "continuous", pav_bool(plot->event->flags & PAV_EVENT_METRIC));
    json_put_member(data, "trailing",
                    pav_bool(plot->event->flags & PAV_EVENT_RATE || plot->event->window > 0));
    g_string_append(data, ",\"series\":[");
    for (size_t i = 0; i < plot->n_lines; i++) {
        json_put_next(data);
        g_string_append_c(data, '{');
        json_put_member(data, "name", pav_text(plot->lines[i].labels));
        series_put(&plot->lines[i].series, data);
        g_string_append_c(data, '}');
        if (plot->lines[i].series.resolution > 0)
            report_note(metrics->report,
                        "%s has too many points: its plot keeps only the highs and lows.",
                        plot->event->name);
    }
    g_string_append(data, "]}");
}

static void metrics_write(void *state, GString *data)
{
    struct metrics *metrics = state;
    if (metrics->full)
        report_note(metrics->report,
                    "Some metrics are left out: there is room for %d plots of %d lines.", MAX_PLOTS,
                    MAX_LINES);
    g_string_append_c(data, '[');
    for (size_t i = 0; i < metrics->n_plots; i++) {
        if (!metrics->plots[i].has_numbers)
            continue;
        json_put_next(data);
        put_plot(metrics, &metrics->plots[i], data);
    }
    g_string_append_c(data, ']');
}

static void metrics_destroy(void *state)
{
    struct metrics *metrics = state;
    for (struct plot *plot = metrics->plots; plot < metrics->plots + metrics->n_plots; plot++) {
        for (size_t i = 0; i < plot->n_lines; i++) {
            g_free(plot->lines[i].labels);
            series_clear(&plot->lines[i].series);
        }
    }
    g_string_free(metrics->labels, TRUE);
}

const struct view metrics_view = {
    .name = "metrics",
    .state_size = sizeof(struct metrics),
    .create = metrics_create,
    .bind = metrics_bind,
    .row = metrics_row,
    .write = metrics_write,
    .destroy = metrics_destroy,
};
