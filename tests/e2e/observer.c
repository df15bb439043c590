/* An action for the core's tests. It prints each finding's history, and can be held up. */
#include <pavcore/helpers.h>

#include <stdio.h>
#include <unistd.h>

static const struct pav_option options[] = {
    PAV_OPTION(.name = "history", .type = PAV_OPTION_INT, .fallback = "0",
               .help = "Points to print"),
    PAV_OPTION(.name = "gate", .type = PAV_OPTION_TEXT,
               .help = "Do nothing until this file exists"),
    PAV_OPTION(.name = "token", .type = PAV_OPTION_TEXT, .flags = PAV_OPTION_SECRET,
               .help = "Unused"),
    {0},
};

static int32_t create(struct pav_instance *self)
{
    self->host->need_history(self, pav_option_int(self, "history"));
    return PAV_OK;
}

static void wait_for_gate(struct pav_instance *self)
{
    const char *gate = pav_option_text(self, "gate");
    while (gate && !self->state && access(gate, F_OK) != 0)
        usleep(1000);
    self->state = self;
}

static int32_t take_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    wait_for_gate(self);
    pav_count(self->host->counter(self, "findings"), 1);
    if (finding->state == PAV_STATE_FIRING)
        pav_count(self->host->counter(self, "firing"), 1);
    for (uint64_t i = 0; i < finding->n_history; i++)
        printf("%g%c", finding->history[i].value, i + 1 < finding->n_history ? ' ' : '\n');
    return PAV_OK;
}

static int32_t take_resolution(struct pav_instance *self, const struct pav_finding *finding)
{
    pav_count(self->host->counter(self, "resolved"), 1);
    return PAV_OK;
}

static int32_t take_row(struct pav_instance *self, const struct pav_row *row)
{
    wait_for_gate(self);
    pav_count(self->host->counter(self, "rows"), 1);
    return PAV_OK;
}

static void lost(struct pav_instance *self, const struct pav_loss *loss)
{
    pav_count(self->host->counter(self, "missed"), loss->events + loss->findings);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "observer",
        .summary = "Shows what an action is given",
        .options = options,
        .create = create,
        .finding = take_finding,
        .row = take_row,
        .lost = lost,
        .resolved = take_resolution,
    };
    return &plugin;
}
