/* Prints findings with their call stacks. */
#include "common/output/console.h"
#include "common/output/finding-text.h"
#include "common/output/frames.h"

static int32_t stack_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct console *console = self->state;
    const struct pav_frames *stack = finding->row ? self->host->row_frames(finding->row) : NULL;
    bool with_alert = g_strv_contains(finding->actions, "alert");
    if (!console_admit(console, finding, stack))
        return PAV_OK;
    if (console->oneline) {
        if (!with_alert)
            finding_put_line(&console->printout, finding, self->run->origin, stack);
        return console_commit(console);
    }
    finding_put_headline(&console->printout, finding, self->run->origin);
    if (!with_alert)
        finding_put_context(&console->printout, finding);
    if (!finding_is_verdict(finding) && finding->state != PAV_STATE_RESOLVED)
        frames_put_tree(&console->printout, stack, "  ", UINT64_MAX);
    return console_end_block(console);
}

static int32_t stack_resolved(struct pav_instance *self, const struct pav_finding *finding)
{
    return g_strv_contains(finding->actions, "alert") ? PAV_OK : stack_finding(self, finding);
}

static int32_t stack_table(struct pav_instance *self, const struct pav_table *table)
{
    return g_strv_contains(table->actions, "alert") ? PAV_OK : console_table(self, table);
}

static int32_t stack_create(struct pav_instance *self)
{
    self->host->need_stacks(self);
    return console_create(self);
}

static const struct pav_option options[] = {CONSOLE_OPTIONS("5"), {0}};
static const struct pav_alias aliases[] = {PAV_ALIAS(.name = "CallStack"), {0}};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "stack",
        .summary = "Prints a finding with its call stack",
        .options = options,
        .aliases = aliases,
        .state_size = sizeof(struct console),
        .create = stack_create,
        .start = console_start,
        .finish = console_finish,
        .destroy = console_destroy,
        .lost = console_lost,
        .finding = stack_finding,
        .resolved = stack_resolved,
        .table = stack_table,
        .tick = console_tick,
    };
    return &plugin;
}
