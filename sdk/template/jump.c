/* A detector: fires when a value differs from the one before it by more than `step`. */
#include <pavcore/helpers.h>

#include <math.h>

/* With `by FIELD` in the rule, each value of the field is a group with a series of its own. */
struct jump {
    double step;
    struct series {
        bool started;
        double last;
    } groups[PAV_MAX_GROUPS];
};

static const struct pav_option options[] = {
    PAV_OPTION(.name = "step", .type = PAV_OPTION_FLOAT, .fallback = "5", .minimum = "0",
               .help = "The largest change that is still normal"),
    {0},
};

static int32_t create(struct pav_instance *self)
{
    struct jump *jump = self->state;
    jump->step = pav_option_float(self, "step");
    /* NULL is whatever the rule names. Its values arrive in column 0. */
    self->host->subscribe(self, NULL, PAV_INPUT_NUMERIC);
    return PAV_OK;
}

static int32_t consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct jump *jump = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        struct series *series = &jump->groups[batch->groups[row]];
        double value = pav_to_double(&batch->columns[0][row]);
        if (series->started && fabs(value - series->last) > jump->step) {
            struct pav_detail before = {.name = "before", .value = pav_float(series->last)};
            struct pav_finding finding = {
                .size = sizeof finding, .details = &before, .n_details = 1};
            self->host->report(self, batch, row, &finding);
        }
        *series = (struct series){.started = true, .last = value};
    }
    return PAV_OK;
}

static void forget(struct pav_instance *self, uint32_t group)
{
    struct jump *jump = self->state;
    jump->groups[group].started = false;
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "jump",
        .summary = "Fires when a value jumps",
        .options = options,
        .state_size = sizeof(struct jump),
        .create = create,
        .consume = consume,
        .forget = forget,
    };
    return &plugin;
}
