/* Ends the run at a finding. */
#include <glib.h>
#include <pavcore/helpers.h>

struct stop {
    int64_t remaining;
};

static int32_t stop_create(struct pav_instance *self)
{
    struct stop *stop = self->state;
    stop->remaining = pav_option_int(self, "after");
    return PAV_OK;
}

static int32_t stop_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct stop *stop = self->state;
    if (--stop->remaining == 0) {
        g_autofree char *reason = g_strdup_printf("%s fired", finding->detector);
        self->host->stop(self, reason);
    }
    return PAV_OK;
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "after", .type = PAV_OPTION_INT, .fallback = "1", .minimum = "1",
               .help = "How many findings it takes"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_IMMEDIATE,
        .name = "stop",
        .summary = "Ends the run at a finding, and keeps that finding",
        .options = options,
        .state_size = sizeof(struct stop),
        .create = stop_create,
        .finding = stop_finding,
    };
    return &plugin;
}
