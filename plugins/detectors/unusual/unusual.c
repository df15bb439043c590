/* Reports the start of each stretch of values that is unlike what came before. */
#include <glib.h>
#include <pavcore/helpers.h>

#include "series.h"

struct unusual {
    double sensitivity;
    const char *unit;
    GPtrArray *series; /* By group; NULL for one that has no value yet. */
    uint64_t *omitted;
};

static int32_t unusual_create(struct pav_instance *self)
{
    struct unusual *unusual = self->state;
    unusual->sensitivity = pav_option_float(self, "sensitivity");
    unusual->series = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    unusual->omitted = self->host->counter(self, "omitted-values");
    self->host->subscribe(self, NULL, PAV_INPUT_NUMERIC);
    return PAV_OK;
}

static int32_t unusual_bind(struct pav_instance *self, uint32_t input,
                            const struct pav_event *event, int32_t field)
{
    struct unusual *unusual = self->state;
    unusual->unit = event->fields[field]->unit;
    return PAV_OK;
}

/* With the digits that tell numbers as far apart as `step`. */
static void put_number(GString *text, double number, double step, const char *unit)
{
    double size = step > 0 && isfinite(step) ? step : fabs(number);
    double quantum = size > 0 ? pow(10, floor(log10(size)) - 2) : 1;
    struct pav_value value = pav_float(round(number / quantum) * quantum + 0.0);
    char digits[PAV_NUMBER_TEXT];
    if (unit)
        g_string_append(text, pav_number_format(&value, unit, digits));
    else
        g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%.15g", value.as.f));
}

static char *explain(const struct verdict *verdict, const char *unit)
{
    static const char *const grounds[N_VIEWS] = {[VIEW_ALL] = "",
                                                 [VIEW_NEW_LEVEL] = " since the level changed",
                                                 [VIEW_DAY] = " at this time of day",
                                                 [VIEW_WEEK] = " at this time of the week"};
    bool is_average = verdict->span > 1 && verdict->view < VIEW_DAY;
    double step = verdict->high - verdict->low;
    GString *text = g_string_new(is_average ? "expected an average of " : "expected ");
    put_number(text, verdict->low, step, unit);
    if (step > 0) {
        g_string_append(text, " to ");
        put_number(text, verdict->high, step, unit);
    }
    g_string_append(text, grounds[verdict->view]);
    if (is_average)
        g_string_append_printf(text, ", but that of the last %u values is ", verdict->span);
    else if (verdict->span > 1)
        g_string_append_printf(text, ", but it has been %s for some time, and is now ",
                               verdict->is_above ? "higher" : "lower");
    else
        g_string_append(text, ", but got ");
    put_number(text, verdict->average, step, unit);
    return g_string_free(text, FALSE);
}

static void report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                   const struct verdict *verdict)
{
    static const char *const baselines[N_VIEWS] = {"history", "level", "day", "week"};
    const struct unusual *unusual = self->state;
    g_autofree char *message = explain(verdict, unusual->unit);
    const struct pav_detail details[] = {
        {"expected_low", unusual->unit, pav_float(verdict->low)},
        {"expected_high", unusual->unit, pav_float(verdict->high)},
        {"baseline", NULL, pav_text(baselines[verdict->view])},
        {"span", NULL, pav_uint(verdict->span)},
    };
    bool holds_for_all = verdict->span == 1 && verdict->view < VIEW_DAY;
    struct pav_finding finding = {.size = sizeof finding,
                                  .n_details = G_N_ELEMENTS(details) - holds_for_all,
                                  .details = details,
                                  .message = message};
    self->host->report(self, batch, row, &finding);
}

static struct series *series_of(struct unusual *unusual, uint32_t group)
{
    if (group >= unusual->series->len)
        g_ptr_array_set_size(unusual->series, (gint)group + 1);
    if (!unusual->series->pdata[group])
        unusual->series->pdata[group] = series_new();
    return unusual->series->pdata[group];
}

static int32_t unusual_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct unusual *unusual = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        double value = pav_to_double(&batch->columns[0][row]);
        struct verdict verdict;
        if (isnan(value) || fabs(value) > SERIES_LARGEST_VALUE)
            pav_count(unusual->omitted, 1);
        else if (series_add(series_of(unusual, batch->groups[row]), batch->times[row], value,
                            unusual->sensitivity, &verdict) &&
                 (verdict.begins_incident || (self->flags & PAV_INSTANCE_FOR)))
            report(self, batch, row, &verdict);
    }
    return PAV_OK;
}

static void unusual_forget(struct pav_instance *self, uint32_t group)
{
    struct unusual *unusual = self->state;
    if (group < unusual->series->len)
        series_free(g_steal_pointer(&unusual->series->pdata[group]));
}

static int32_t unusual_finish(struct pav_instance *self)
{
    const struct unusual *unusual = self->state;
    guint n_series = 0, n_young = 0;
    for (guint group = 0; group < unusual->series->len; group++) {
        const struct series *series = unusual->series->pdata[group];
        n_series += series != NULL;
        n_young += series && series_length(series) <= TRACK_WARM_UP;
    }
    if (n_series > 1 && n_young)
        pav_log(self, PAV_LOG_SUMMARY,
                "%u of %u series ended while still warming up, with %d values or fewer", n_young,
                n_series, TRACK_WARM_UP);
    else if (n_young)
        pav_log(self, PAV_LOG_SUMMARY,
                "the series ended while still warming up; the first %d values are not judged",
                TRACK_WARM_UP);
    return PAV_OK;
}

static void unusual_destroy(struct pav_instance *self)
{
    struct unusual *unusual = self->state;
    g_clear_pointer(&unusual->series, g_ptr_array_unref);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(
                .name = "sensitivity", .type = PAV_OPTION_FLOAT, .fallback = "1", .minimum = "0.01",
                .maximum = "100",
                .help =
                    "At 2, a value needs to go half as far beyond the usual; at 0.5, twice as far"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "unusual",
        .summary = "Fires once for each stretch of values that is unlike those before",
        .options = options,
        .state_size = sizeof(struct unusual),
        .create = unusual_create,
        .finish = unusual_finish,
        .destroy = unusual_destroy,
        .bind = unusual_bind,
        .consume = unusual_consume,
        .forget = unusual_forget,
    };
    return &plugin;
}
