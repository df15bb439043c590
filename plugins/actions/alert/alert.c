/* Prints findings, and the tables that detectors publish for people to read. */
#include "common/output/console.h"
#include "common/output/finding-text.h"
#include "common/output/frames.h"

static int32_t alert_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct console *console = self->state;
    const struct pav_frames *stack = finding->row ? self->host->row_frames(finding->row) : NULL;
    if (!console_admit(console, finding, stack))
        return PAV_OK;
    bool with_stack = g_strv_contains(finding->actions, "stack");
    bool by_stack = finding_is_by_stack(finding);
    if (console->oneline) {
        finding_put_line(&console->printout, finding, self->run->origin,
                         with_stack || by_stack ? stack : NULL);
        return console_commit(console);
    }
    finding_put_headline(&console->printout, finding, self->run->origin);
    finding_put_context(&console->printout, finding);
    if (by_stack && !with_stack)
        frames_put_tree(&console->printout, stack, "  ", UINT64_MAX);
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
        .resolved = alert_finding,
        .table = console_table,
        .tick = console_tick,
    };
    return &plugin;
}
