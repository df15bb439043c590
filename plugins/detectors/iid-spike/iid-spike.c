/* Reports values that are unlikely in the light of the ones before them. */
#include "common/iid/detector.h"

struct spike {
    struct iid_detector detector;
    struct iid_screen screen;
};

static const char *const sides[] = {
    [IID_POSITIVE] = "positive", [IID_NEGATIVE] = "negative", [IID_TWO_SIDED] = "two-sided", NULL};

static int32_t spike_create(struct pav_instance *self)
{
    struct spike *spike = self->state;
    int32_t status = iid_create(self);
    enum iid_side side = IID_POSITIVE;
    while (side < IID_TWO_SIDED && strcmp(sides[side], pav_option_text(self, "side")) != 0)
        side++;
    spike->screen = iid_screen_for(spike->detector.alpha, side);
    spike->detector.warm_up += pav_option_bool(self, "full-history");
    return status;
}

static int32_t spike_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct spike *spike = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        float value = 0;
        struct iid_series *series = NULL;
        int32_t status = iid_take(self, batch, row, &series, &value);
        if (status == PAV_ERROR)
            return status;
        if (status == PAV_NO)
            continue;
        if (series->seen >= spike->detector.warm_up &&
            !iid_screen_clears(&spike->screen, series->history, value)) {
            double p = iid_p_value(series->history, value, spike->screen.side);
            if (p <= spike->detector.alpha)
                iid_report(self, batch, row, p, NULL);
        }
        iid_history_add(series->history, value);
    }
    return PAV_OK;
}

static const struct pav_option options[] = {
    IID_OPTIONS("100", "99"),
    PAV_OPTION(.name = "side", .type = PAV_OPTION_TEXT, .fallback = "two-sided", .choices = sides,
               .help = "Whether high values are anomalies, low ones, or both"),
    PAV_OPTION(.name = "full-history", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Wait for a full history before the first verdict; ML.NET gives it one "
                       "value sooner"),
    {0},
};

/* Perf Avore judges the last of a queue of 30, and so against 29. */
static const char *const perf_avore[] = {"history=29", "full-history=true", "confidence=95",
                                         "side=positive", NULL};
static const struct pav_alias aliases[] = {
    PAV_ALIAS(.name = "DetectIIDSpike", .options = perf_avore),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "iid-spike",
        .summary = "Fires at a value that is unlikely, given the ones before it",
        .options = options,
        .aliases = aliases,
        .state_size = sizeof(struct spike),
        .create = spike_create,
        .finish = iid_finish,
        .destroy = iid_destroy,
        .bind = iid_bind,
        .consume = spike_consume,
        .forget = iid_forget,
    };
    return &plugin;
}
