/* Reports the values at which a series has moved to a new level. */
#include "common/iid/detector.h"
#include "martingale.h"

struct change {
    struct iid_detector detector;
    struct betting betting;
    double threshold;
};

static int32_t change_create(struct pav_instance *self)
{
    struct change *change = self->state;
    int32_t status = iid_create(self);
    change->betting = (struct betting){
        .mixture = strcmp(pav_option_text(self, "martingale"), "mixture") == 0,
        .epsilon = pav_option_float(self, "epsilon"),
        .length = change->detector.history,
    };
    change->threshold = betting_threshold(&change->betting, change->detector.alpha);
    change->detector.extra_size = sizeof(struct martingale);
    change->detector.extra_per_value = sizeof(double);
    return status;
}

static int32_t change_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct change *change = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        float value = 0;
        struct iid_series *series = NULL;
        int32_t status = iid_take(self, batch, row, &series, &value);
        if (status == PAV_ERROR)
            return status;
        if (status == PAV_NO)
            continue;
        double p = iid_p_value(series->history, value, IID_TWO_SIDED);
        struct martingale *martingale = series->extra;
        double winnings = martingale_add(martingale, &change->betting, p);
        if (martingale->pause > 0)
            martingale->pause--;
        else if (series->seen >= change->detector.warm_up && winnings >= change->threshold &&
                 iid_report(self, batch, row, p,
                            &(struct pav_detail){"martingale", NULL, pav_float(winnings)}))
            martingale->pause = change->betting.length - 1;
        iid_history_add(series->history, value);
    }
    return PAV_OK;
}

static const char *const martingales[] = {"power", "mixture", NULL};

static const struct pav_option options[] = {
    IID_OPTIONS("20", "95"),
    PAV_OPTION(.name = "martingale", .type = PAV_OPTION_TEXT, .fallback = "power",
               .choices = martingales, .help = "How the evidence of the p-values is added up"),
    PAV_OPTION(.name = "epsilon", .type = PAV_OPTION_FLOAT, .fallback = "0.1",
               .minimum = "0.000001", .maximum = "0.999999",
               .help = "The parameter of the power martingale"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "iid-change",
        .summary = "Fires when a series moves to a new level",
        .options = options,
        .state_size = sizeof(struct change),
        .create = change_create,
        .finish = iid_finish,
        .destroy = iid_destroy,
        .bind = iid_bind,
        .consume = change_consume,
        .forget = iid_forget,
    };
    return &plugin;
}
