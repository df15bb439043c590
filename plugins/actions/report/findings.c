/* The view of findings: for each detector, all of them over time and the first ones in full. */
#include "view.h"

#include "common/html/html.h"
#include "common/html/series.h"
#include "common/output/frames.h"
#include "common/output/json.h"

enum { MAX_LISTED = 200, MAX_FRAMES = 64 };

struct detector {
    GString *json; /* Its object so far, which ends in an open array of findings. */
    struct series times;
    uint64_t total;
};

struct findings {
    struct report *report;
    GPtrArray *detectors;
    GHashTable *by_name;
};

static void detector_free(void *pointer)
{
    struct detector *detector = pointer;
    g_string_free(detector->json, TRUE);
    series_clear(&detector->times);
    g_free(detector);
}

static void findings_create(void *state, struct report *report)
{
    *(struct findings *)state = (struct findings){
        .report = report,
        .detectors = g_ptr_array_new_with_free_func(detector_free),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

static struct detector *detector_of(struct findings *findings, const struct pav_finding *finding)
{
    struct detector *detector = g_hash_table_lookup(findings->by_name, finding->detector);
    if (detector)
        return detector;
    detector = g_new(struct detector, 1);
    *detector = (struct detector){.json = g_string_new("{"), .times = series_new()};
    html_put_detector(detector->json, finding);
    g_string_append(detector->json, ",\"findings\":[");
    g_ptr_array_add(findings->detectors, detector);
    g_hash_table_insert(findings->by_name, g_strdup(finding->detector), detector);
    return detector;
}

static void put_origin(GString *json, struct pav_instance *self, const struct pav_row *row)
{
    const struct pav_frames *frames = self->host->row_frames(row);
    g_autoptr(GString) stack = g_string_new(NULL);
    if (frames)
        frames_put_tree(&(struct printout){.text = stack}, frames, "", MAX_FRAMES);
    json_put_member(json, "tid", *pav_row_role(row, PAV_ROLE_TID));
    json_put_member(json, "comm", *pav_row_role(row, PAV_ROLE_COMM));
    json_put_member(json, "stack", pav_text(frames ? g_strchomp(stack->str) : NULL));
}

static void findings_finding(void *state, const struct pav_finding *finding)
{
    struct findings *findings = state;
    struct pav_instance *self = findings->report->self;
    if (report_is_summary(finding))
        return;
    struct detector *detector = detector_of(findings, finding);
    series_add(&detector->times, finding->time - self->run->origin, 0);
    if (++detector->total > MAX_LISTED)
        return;
    json_put_next(detector->json);
    g_string_append_c(detector->json, '{');
    html_put_finding(detector->json, self, finding);
    if (finding->row)
        put_origin(detector->json, self, finding->row);
    g_string_append_c(detector->json, '}');
}

static void findings_write(void *state, GString *data)
{
    struct findings *findings = state;
    g_string_append_c(data, '[');
    for (guint i = 0; i < findings->detectors->len; i++) {
        struct detector *detector = findings->detectors->pdata[i];
        json_put_next(data);
        g_string_append_printf(data, "%s]", detector->json->str);
        json_put_member(data, "total", pav_uint(detector->total));
        series_put(&detector->times, data);
        g_string_append_c(data, '}');
    }
    g_string_append_c(data, ']');
}

static void findings_destroy(void *state)
{
    struct findings *findings = state;
    g_ptr_array_unref(findings->detectors);
    g_hash_table_unref(findings->by_name);
}

const struct view findings_view = {
    .name = "findings",
    .state_size = sizeof(struct findings),
    .create = findings_create,
    .finding = findings_finding,
    .write = findings_write,
    .destroy = findings_destroy,
};
