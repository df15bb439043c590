/* The chart action: the points that led up to each finding, all in one page. */
#include "selection.h"

#include "common/html/html.h"
#include "common/html/series.h"
#include "common/output/file.h"
#include "common/output/json.h"

#include <math.h>
#include <pavcore/helpers.h>

extern const struct html_asset chart_assets[];

#define REWRITE_INTERVAL (2 * PAV_SECOND)

struct detector {
    char *name;
    GString *heading; /* The start of its JSON object. */
    struct selection findings;
    struct series values; /* Of all findings. */
    uint64_t total;
};

struct chart {
    const char *path;
    guint most_findings;
    int64_t end; /* The time of the latest finding, from the origin. */
    GPtrArray *detectors;
    bool changed;
    bool failed;
    int64_t next_rewrite;
};

static void detector_free(void *pointer)
{
    struct detector *detector = pointer;
    g_free(detector->name);
    g_string_free(detector->heading, TRUE);
    selection_clear(&detector->findings);
    series_clear(&detector->values);
    g_free(detector);
}

static struct detector *detector_of(struct chart *chart, const struct pav_finding *finding)
{
    for (guint i = 0; i < chart->detectors->len; i++) {
        struct detector *detector = chart->detectors->pdata[i];
        if (strcmp(detector->name, finding->detector) == 0)
            return detector;
    }
    struct detector *detector = g_new0(struct detector, 1);
    detector->name = g_strdup(finding->detector);
    detector->heading = g_string_new("{");
    detector->values = series_new();
    selection_init(&detector->findings, chart->most_findings);
    html_put_detector(detector->heading, finding);
    g_ptr_array_add(chart->detectors, detector);
    return detector;
}

static const struct pav_value *detail_called(const struct pav_finding *finding, const char *name)
{
    for (uint32_t i = 0; i < finding->n_details; i++)
        if (g_str_equal(finding->details[i].name, name))
            return &finding->details[i].value;
    return NULL;
}

static void put_band(GString *json, const struct pav_finding *finding)
{
    const struct pav_value *low = detail_called(finding, "expected_low");
    const struct pav_value *high = detail_called(finding, "expected_high");
    const struct pav_value *span = detail_called(finding, "span");
    if (!low || !high)
        return;
    g_string_append(json, ",\"band\":{");
    json_put_member(json, "low", *low);
    json_put_member(json, "high", *high);
    json_put_member(json, "span", span ? *span : pav_uint(finding->n_history));
    g_string_append_c(json, '}');
}

static char *finding_to_json(struct pav_instance *self, const struct pav_finding *finding,
                             uint64_t number)
{
    GString *json = g_string_new("{");
    html_put_finding(json, self, finding);
    html_put_buckets(json, finding);
    put_band(json, finding);
    json_put_member(json, "number", pav_uint(number));
    json_put_member(json, "label", pav_text(finding->field ? finding->field : finding->event));
    g_string_append(json, ",\"x\":[");
    for (uint64_t i = 0; i < finding->n_history; i++) {
        json_put_next(json);
        json_put_seconds(json, finding->history[i].time - self->run->origin);
    }
    g_string_append(json, "],\"y\":[");
    for (uint64_t i = 0; i < finding->n_history; i++) {
        json_put_next(json);
        json_put_double(json, finding->history[i].value);
    }
    return g_string_free(g_string_append(json, "]}"), FALSE);
}

static int32_t chart_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct chart *chart = self->state;
    struct detector *detector = detector_of(chart, finding);
    int64_t time = finding->time - self->run->origin;
    double value = pav_is_number(&finding->value) ? pav_to_double(&finding->value) : NAN;
    detector->total++;
    selection_add(&detector->findings, detector->total, value,
                  finding_to_json(self, finding, detector->total));
    series_add(&detector->values, time, value);
    chart->end = MAX(chart->end, time);
    chart->changed = true;
    return PAV_OK;
}

static int32_t write_page(struct pav_instance *self)
{
    struct chart *chart = self->state;
    g_autoptr(GString) data = html_data_new(self, NULL);
    json_put_member(data, "lost", pav_uint(html_count_lost(self)));
    json_put_key(data, "duration");
    json_put_seconds(data, chart->end);
    g_string_append(data, ",\"detectors\":[");
    for (guint i = 0; i < chart->detectors->len; i++) {
        struct detector *detector = chart->detectors->pdata[i];
        json_put_next(data);
        g_string_append(data, detector->heading->str);
        json_put_member(data, "total", pav_uint(detector->total));
        series_put(&detector->values, data);
        g_string_append(data, ",\"findings\":[");
        selection_put(&detector->findings, data);
        g_string_append(data, "]}");
    }
    g_string_append_c(data, ']');
    chart->changed = false;
    chart->next_rewrite = pav_now() + REWRITE_INTERVAL;
    chart->failed = html_write(self, chart->path, chart_assets, "chart.js", data) != PAV_OK;
    return chart->failed ? PAV_ERROR : PAV_OK;
}

/* A pipe or a terminal would get one page after another. */
static bool can_rewrite(const char *path)
{
    return !pav_is_standard_output(path) &&
           (g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_EXISTS));
}

/* Keeps the page current, for a run that goes on for days. */
static int32_t chart_tick(struct pav_instance *self)
{
    struct chart *chart = self->state;
    bool due = chart->changed && pav_now() >= chart->next_rewrite;
    return due && can_rewrite(chart->path) ? write_page(self) : PAV_OK;
}

static int32_t chart_create(struct pav_instance *self)
{
    struct chart *chart = self->state;
    chart->path = pav_option_text(self, "path");
    chart->most_findings = (guint)pav_option_int(self, "max-findings");
    chart->detectors = g_ptr_array_new_with_free_func(detector_free);
    self->host->need_history(self, (uint32_t)pav_option_int(self, "points"));
    return output_file_check(self, chart->path);
}

static int32_t chart_finish(struct pav_instance *self)
{
    struct chart *chart = self->state;
    /* An earlier run's page would pass for this one's. */
    bool is_stale =
        !pav_is_standard_output(chart->path) && g_file_test(chart->path, G_FILE_TEST_IS_REGULAR);
    if ((chart->detectors->len == 0 && !is_stale) || chart->failed)
        return PAV_OK;
    if (write_page(self) != PAV_OK)
        return PAV_ERROR;
    pav_log(self, PAV_LOG_SUMMARY, "wrote %s", chart->path);
    return PAV_OK;
}

static void chart_destroy(struct pav_instance *self)
{
    struct chart *chart = self->state;
    g_clear_pointer(&chart->detectors, g_ptr_array_unref);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT, .fallback = "pavcore-chart.html",
                   .help = "The page to write, if there is any finding"),
        PAV_OPTION(.name = "points", .type = PAV_OPTION_INT, .fallback = "100", .minimum = "2",
                   .maximum = "10000",
                   .help = "How many points a chart shows, the one that fired included"),
        PAV_OPTION(.name = "max-findings", .type = PAV_OPTION_INT, .fallback = "200",
                   .minimum = "1", .maximum = "10000",
                   .help = "How many of a detector's findings to keep: the first, latest, highest "
                           "and lowest"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "chart",
        .summary = "Plots the points that led up to each finding, in one HTML file",
        .options = options,
        .state_size = sizeof(struct chart),
        .create = chart_create,
        .finding = chart_finding,
        .tick = chart_tick,
        .finish = chart_finish,
        .destroy = chart_destroy,
    };
    return &plugin;
}
