/* The view of rankings: top's tables, and histograms, for each detector and window. */
#include "view.h"

#include "common/html/html.h"
#include "common/output/frames.h"
#include "common/output/histogram.h"
#include "common/output/json.h"
#include "common/output/ranked-table.h"

enum { ROWS_OF_RUN = 200, ROWS_OF_WINDOW = 20, MAX_FRAMES = 128, MAX_BYTES = 2 << 20 };

struct detector {
    GString *heading; /* The start of its JSON object. */
    struct ranking *open;
    GQueue windows; /* The latest, as JSON objects. */
    size_t size;
    uint64_t total;
};

struct rankings {
    struct report *report;
    GPtrArray *detectors;
    GHashTable *by_name;
};

bool report_is_summary(const struct pav_finding *finding)
{
    bool was_tested = finding->limit.kind != PAV_NONE || finding->message || finding->n_details > 0;
    return finding_window(finding) && !was_tested &&
           (finding->by || histogram_of(finding->row).n_buckets > 0);
}

/* ---- A window -------------------------------------------------------------------------------- */

static void put_row(GString *json, const struct ranking *ranking, const struct ranked_table *table,
                    guint row)
{
    const struct pav_finding *finding = table->findings->pdata[row];
    json_put_next(json);
    g_string_append(json, "{\"cells\":[");
    for (guint i = 0; i < table->columns->len; i++) {
        const struct ranked_column *column = table->columns->pdata[i];
        json_put_next(json);
        json_put_text(json, column->cells->pdata[row]);
    }
    g_string_append_printf(json, "],\"length\":%d", (int)(1000 * ranked_table_length(table, row)));
    html_put_buckets(json, finding);
    if (ranking_is_by_stack(ranking, finding)) {
        g_autoptr(GString) text = g_string_new(NULL);
        frames_put_tree(&(struct printout){.text = text}, ranking->host->row_frames(finding->row),
                        "", MAX_FRAMES);
        json_put_member(json, "stack", pav_text(g_strchomp(text->str)));
    }
    g_string_append_c(json, '}');
}

static void put_table(GString *json, const struct ranking *ranking,
                      const struct ranked_table *table)
{
    json_put_member(json, "summary", pav_text(table->summary));
    json_put_member(json, "rest", pav_text(table->rest));
    g_string_append(json, ",\"restTotals\":[");
    for (guint i = 0; table->rest && i < table->n_totals; i++) {
        json_put_next(json);
        json_put_text(json, table->rest_totals[i]);
    }
    g_string_append(json, "],\"columns\":[");
    for (guint i = 0; i < table->columns->len; i++) {
        const struct ranked_column *column = table->columns->pdata[i];
        json_put_next(json);
        g_string_append_c(json, '{');
        json_put_member(json, "name", pav_text(column->name));
        json_put_member(json, "numeric", pav_bool(column->numeric));
        g_string_append_c(json, '}');
    }
    g_string_append(json, "],\"rows\":[");
    for (guint row = 0; row < table->findings->len; row++)
        put_row(json, ranking, table, row);
    g_string_append_c(json, ']');
}

static bool has_windows(const struct pav_finding *finding)
{
    return finding_window(finding) && finding_window(finding) != PAV_WHOLE_RUN;
}

static void close_window(struct detector *detector, int64_t origin)
{
    const struct ranking *ranking = detector->open;
    const struct pav_finding *first = &ranking->first->finding;
    GString *json = g_string_new("{");
    if (has_windows(first)) {
        /* The last one may end early, but it starts where any other would. */
        int64_t end = first->time - origin, length = finding_window(first);
        json_put_key(json, "from");
        json_put_seconds(json, MAX(end - 1, 0) / length * length);
        json_put_key(json, "to");
        json_put_seconds(json, end);
    }
    struct ranked_table *table = ranked_table_new(ranking, ranking->order.rows, origin);
    put_table(json, ranking, table);
    ranked_table_free(table);
    g_clear_pointer(&detector->open, ranking_free);

    detector->total++;
    detector->size += g_string_append_c(json, '}')->len;
    g_queue_push_tail(&detector->windows, g_string_free(json, FALSE));
    while (detector->size > MAX_BYTES && detector->windows.length > 1) {
        g_autofree char *oldest = g_queue_pop_head(&detector->windows);
        detector->size -= strlen(oldest);
    }
}

/* ---- The view -------------------------------------------------------------------------------- */

static void detector_free(void *pointer)
{
    struct detector *detector = pointer;
    g_string_free(detector->heading, TRUE);
    ranking_free(detector->open);
    g_queue_clear_full(&detector->windows, g_free);
    g_free(detector);
}

static void rankings_create(void *state, struct report *report)
{
    struct rankings *rankings = state;
    rankings->report = report;
    rankings->detectors = g_ptr_array_new_with_free_func(detector_free);
    rankings->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void rankings_finding(void *state, const struct pav_finding *finding)
{
    struct rankings *rankings = state;
    struct pav_instance *self = rankings->report->self;
    if (!report_is_summary(finding) && histogram_of(finding->row).n_buckets == 0 &&
        !g_strv_contains(finding->actions, "top"))
        return;
    struct detector *detector = g_hash_table_lookup(rankings->by_name, finding->detector);
    if (!detector) {
        detector = g_new0(struct detector, 1);
        detector->heading = g_string_new("{");
        html_put_detector(detector->heading, finding);
        g_ptr_array_add(rankings->detectors, detector);
        g_hash_table_insert(rankings->by_name, g_strdup(finding->detector), detector);
    }
    if (detector->open && !ranking_takes(detector->open, finding))
        close_window(detector, self->run->origin);
    if (!detector->open) {
        struct ranking_order order = {.rows = has_windows(finding) ? ROWS_OF_WINDOW : ROWS_OF_RUN};
        detector->open = ranking_new(self->host, order, finding);
    }
    ranking_add(detector->open, finding);
}

static void rankings_write(void *state, GString *data)
{
    struct rankings *rankings = state;
    g_string_append_c(data, '[');
    for (guint i = 0; i < rankings->detectors->len; i++) {
        struct detector *detector = rankings->detectors->pdata[i];
        close_window(detector, rankings->report->self->run->origin);
        json_put_next(data);
        g_string_append_printf(data, "%s,\"windows\":[", detector->heading->str);
        for (const GList *link = detector->windows.head; link; link = link->next) {
            json_put_next(data);
            g_string_append(data, link->data);
        }
        g_string_append_c(data, ']');
        json_put_member(data, "total", pav_uint(detector->total));
        g_string_append_c(data, '}');
    }
    g_string_append_c(data, ']');
}

static void rankings_destroy(void *state)
{
    struct rankings *rankings = state;
    g_hash_table_unref(rankings->by_name);
    g_ptr_array_unref(rankings->detectors);
}

const struct view rankings_view = {
    .name = "rankings",
    .state_size = sizeof(struct rankings),
    .create = rankings_create,
    .finding = rankings_finding,
    .write = rankings_write,
    .destroy = rankings_destroy,
};
