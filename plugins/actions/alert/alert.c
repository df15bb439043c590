/* Prints findings, and the tables that detectors publish for people to read. */
#include "common/output/console.h"
#include "common/output/finding.h"

static int32_t alert_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct console *console = self->state;
    if (!console_admit(console, finding,
                       finding->row ? self->host->row_frames(finding->row) : NULL))
        return PAV_OK;
    finding_put_headline(&console->page, finding, self->run->origin);
    finding_put_context(&console->page, finding);
    return console_end_block(console);
}

static const struct pav_option options[] = {CONSOLE_OPTIONS("50"), {0}};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "alert",
        .summary = "Prints a finding with its value, its process and the event's other fields",
        .options = options,
        .state_size = sizeof(struct console),
        .create = console_create,
        .start = console_start,
        .finish = console_finish,
        .destroy = console_destroy,
        .lost = console_lost,
        .finding = alert_finding,
        .table = console_table,
        .tick = console_tick,
    };
    return &plugin;
}
