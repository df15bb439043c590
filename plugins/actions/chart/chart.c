/* The chart action: the points that led up to each finding, all in one page. */
#include "common/html/html.h"
#include "common/output/file.h"
#include "common/output/json.h"

#include <pavcore/helpers.h>

extern const struct html_asset chart_assets[];

#define REWRITE_INTERVAL (2 * PAV_SECOND)

struct detector {
    char *name;
    GString *heading;    /* The start of its JSON object. */
    GPtrArray *findings; /* JSON objects: the first ones, and then a ring of the latest. */
    uint64_t total;
};

struct chart {
    const char *path;
    uint64_t most_findings;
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
    g_ptr_array_unref(detector->findings);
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
    detector->findings = g_ptr_array_new_with_free_func(g_free);
    html_put_detector(detector->heading, finding);
    g_ptr_array_add(chart->detectors, detector);
    return detector;
}

static char *finding_to_json(struct pav_instance *self, const struct pav_finding *finding,
                             uint64_t number)
{
    GString *json = g_string_new("{");
    html_put_finding(json, self, finding);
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

/* Where finding `index` is kept. Once all places are taken, the later half of them is reused. */
static guint place_of(const struct chart *chart, uint64_t index)
{
    uint64_t first = chart->most_findings / 2;
    return index < first ? index : first + (index - first) % (chart->most_findings - first);
}

static int32_t chart_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct chart *chart = self->state;
    struct detector *detector = detector_of(chart, finding);
    guint place = place_of(chart, detector->total++);
    if (place == detector->findings->len)
        g_ptr_array_add(detector->findings, NULL);
    g_free(detector->findings->pdata[place]);
    detector->findings->pdata[place] = finding_to_json(self, finding, detector->total);
    chart->changed = true;
    return PAV_OK;
}

static int32_t write_page(struct pav_instance *self)
{
    struct chart *chart = self->state;
    g_autoptr(GString) data = html_data_new(self, NULL);
    g_string_append(data, ",\"detectors\":[");
    for (guint i = 0; i < chart->detectors->len; i++) {
        const struct detector *detector = chart->detectors->pdata[i];
        json_put_next(data);
        g_string_append(data, detector->heading->str);
        json_put_member(data, "total", pav_uint(detector->total));
        g_string_append(data, ",\"findings\":[");
        for (guint place = 0; place < detector->findings->len; place++) {
            json_put_next(data);
            g_string_append(data, detector->findings->pdata[place]);
        }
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
    chart->most_findings = (uint64_t)pav_option_int(self, "max-findings");
    chart->detectors = g_ptr_array_new_with_free_func(detector_free);
    self->host->need_history(self, (uint32_t)pav_option_int(self, "points"));
    return output_file_check(self, chart->path);
}

static int32_t chart_finish(struct pav_instance *self)
{
    struct chart *chart = self->state;
    if (chart->detectors->len == 0 || chart->failed)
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
                   .help = "How many of a detector's findings to keep: half the first, half the "
                           "latest"),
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
