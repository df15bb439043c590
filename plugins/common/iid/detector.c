#include "common/iid/detector.h"

#include <inttypes.h>
#include <math.h>

static void series_clear(void *data)
{
    struct iid_series *series = data;
    g_free(series->history);
    g_free(series->extra);
    *series = (struct iid_series){0};
}

static struct iid_series *series_at(const struct iid_detector *detector, uint32_t group)
{
    return &g_array_index(detector->series, struct iid_series, group);
}

int32_t iid_create(struct pav_instance *self)
{
    struct iid_detector *detector = self->state;
    detector->history = (uint32_t)pav_option_int(self, "history");
    detector->warm_up = detector->history;
    detector->alpha = 1 - pav_option_float(self, "confidence") / 100;
    detector->series = g_array_new(FALSE, TRUE, sizeof(struct iid_series));
    g_array_set_clear_func(detector->series, series_clear);
    detector->omitted = self->host->counter(self, "omitted-values");
    self->host->subscribe(self, NULL, PAV_INPUT_NUMERIC);
    return PAV_OK;
}

int32_t iid_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                 int32_t field)
{
    struct iid_detector *detector = self->state;
    detector->unit = event->fields[field]->unit;
    const char *text = pav_option_text(self, "min-deviation");
    if (!text)
        return PAV_OK;
    detector->relative = g_str_has_suffix(text, "%");
    const struct pav_field number = {.kind = PAV_FLOAT,
                                     .unit = detector->relative ? "%" : detector->unit};
    struct pav_value size;
    const char *problem = pav_literal_parse(text, &number, PAV_LESS, &size);
    if (problem || pav_to_double(&size) < 0)
        return pav_fail_option(self, "min-deviation", "%s is no deviation of %s: %s", text,
                               event->fields[field]->name, problem ? problem : "it is negative");
    detector->min_deviation = pav_to_double(&size) / (detector->relative ? 100 : 1);
    return PAV_OK;
}

static size_t bytes_per_value(const struct iid_detector *detector)
{
    return sizeof(float) + detector->extra_per_value;
}

/* Most keys of a large set are rare, so memory follows the values that a series really has. */
static int32_t grow(struct pav_instance *self, struct iid_series *series)
{
    enum { FIRST_ROOM = 32 };
    struct iid_detector *detector = self->state;
    uint32_t room = MIN(MAX(2 * series->room, FIRST_ROOM), detector->history);
    detector->memory += (room - series->room) * bytes_per_value(detector);
    struct pav_value limit = pav_int(pav_option_int(self, "max-memory"));
    char text[PAV_NUMBER_TEXT];
    if (detector->memory > limit.as.u)
        return pav_fail(self,
                        "%u series with a `history` of %" PRIu32 " need more than the %s of "
                        "`max-memory`; shorten the history, use fewer keys, or raise that",
                        detector->series->len, detector->history,
                        pav_number_format(&limit, "B", text));
    size_t extra_size = detector->extra_size + room * detector->extra_per_value;
    series->extra = series->extra ? g_realloc(series->extra, extra_size) : g_malloc0(extra_size);
    series->history = iid_history_reserve(series->history, detector->history, room);
    series->room = room;
    return PAV_OK;
}

int32_t iid_take(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                 struct iid_series **series, float *value)
{
    struct iid_detector *detector = self->state;
    *value = (float)pav_to_double(&batch->columns[0][row]);
    if (!isfinite(*value)) {
        pav_count(detector->omitted, 1);
        return PAV_NO;
    }
    uint32_t group = batch->groups[row];
    if (group >= detector->series->len)
        g_array_set_size(detector->series, group + 1);
    *series = series_at(detector, group);
    bool is_full = (*series)->seen++ == (*series)->room;
    return is_full && (*series)->room < detector->history ? grow(self, *series) : PAV_OK;
}

bool iid_report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row, double p,
                const struct pav_detail *extra)
{
    struct iid_detector *detector = self->state;
    double mean = iid_history_mean(series_at(detector, batch->groups[row])->history);
    double deviation = fabs(pav_to_double(&batch->columns[0][row]) - mean);
    if (deviation < detector->min_deviation * (detector->relative ? fabs(mean) : 1))
        return false;
    struct pav_detail details[3] = {{"p_value", NULL, pav_float(p)},
                                    {"history_mean", detector->unit, pav_float(mean)}};
    struct pav_finding finding = {.size = sizeof finding, .n_details = 2, .details = details};
    if (extra)
        details[finding.n_details++] = *extra;
    self->host->report(self, batch, row, &finding);
    return true;
}

void iid_forget(struct pav_instance *self, uint32_t group)
{
    struct iid_detector *detector = self->state;
    if (group >= detector->series->len)
        return;
    detector->memory -= series_at(detector, group)->room * bytes_per_value(detector);
    series_clear(series_at(detector, group));
}

int32_t iid_finish(struct pav_instance *self)
{
    struct iid_detector *detector = self->state;
    guint n_warming = 0;
    uint64_t most_seen = 0;
    for (guint group = 0; group < detector->series->len; group++) {
        uint64_t seen = series_at(detector, group)->seen;
        n_warming += seen < detector->warm_up;
        most_seen = MAX(most_seen, seen);
    }
    if (detector->series->len > 1 && n_warming > 0)
        pav_log(self, PAV_LOG_SUMMARY,
                "%u of %u series ended while still warming up, with fewer than %" PRIu64 " values",
                n_warming, detector->series->len, detector->warm_up);
    else if (most_seen < detector->warm_up)
        pav_log(self, PAV_LOG_SUMMARY,
                "the series ended while still warming up, after %" PRIu64 " of %" PRIu64
                " values; a shorter history would fire sooner",
                most_seen, detector->warm_up);
    else if (most_seen / 10 < detector->warm_up)
        pav_log(
            self, PAV_LOG_SUMMARY,
            "the first %" PRIu64 " of %" PRIu64
            " values were not judged, as they fill the history; a shorter one would start sooner",
            detector->warm_up, most_seen);
    return PAV_OK;
}

void iid_destroy(struct pav_instance *self)
{
    struct iid_detector *detector = self->state;
    g_clear_pointer(&detector->series, g_array_unref);
}
