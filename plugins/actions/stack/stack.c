/* Prints findings with their call stacks. */
#include "common/output/console.h"
#include "common/output/finding.h"

#include <inttypes.h>

static bool same_frame(const struct pav_frame *a, const struct pav_frame *b)
{
    return a->address == b->address && a->line == b->line &&
           g_strcmp0(a->function, b->function) == 0 && g_strcmp0(a->module, b->module) == 0;
}

/* How many times in a row frame `first` occurs, as it does in a recursion. */
static uint64_t run_length(const struct pav_frames *stack, uint64_t first)
{
    uint64_t end = first + 1;
    while (end < stack->count && same_frame(stack->frames[first], stack->frames[end]))
        end++;
    return end - first;
}

static void put_frame(struct page *page, const struct pav_frame *frame)
{
    enum page_style style = frame->flags & PAV_FRAME_KERNEL ? PAGE_PLAIN : PAGE_STRONG;
    if (frame->module)
        page_printf(page, PAGE_FAINT, "%s!", frame->module);
    if (frame->function)
        page_put(page, style, frame->function);
    else
        page_printf(page, PAGE_PLAIN, "0x%" PRIx64, frame->address);
    if (frame->file)
        page_printf(page, PAGE_PLACE, " %s", frame->file);
    if (frame->file && frame->line > 0)
        page_printf(page, PAGE_PLACE, ":%" PRIu64, frame->line);
    if (frame->flags & PAV_FRAME_INLINED)
        page_put(page, PAGE_FAINT, " (inlined)");
}

/* What stands in the place of the missing frames; NULL if none are missing. */
static const char *explain_missing(const struct pav_frames *stack)
{
    if (stack->flags & PAV_FRAMES_LOST)
        return "(the stack was lost)";
    if (stack->count == 0)
        return "(no stack was recorded with this event)";
    return stack->flags & PAV_FRAMES_TRUNCATED ? "(the outer frames are missing)" : NULL;
}

static void put_stack(struct page *page, const struct pav_frames *stack)
{
    const char *missing = explain_missing(stack);
    for (uint64_t i = 0; i < stack->count;) {
        uint64_t times = run_length(stack, i);
        page_put(page, PAGE_FAINT, i + times < stack->count || missing ? "  ├─ " : "  └─ ");
        put_frame(page, stack->frames[i]);
        if (times > 1)
            page_printf(page, PAGE_FAINT, " (%" PRIu64 " times)", times);
        page_end_line(page);
        i += times;
    }
    if (missing) {
        page_printf(page, PAGE_FAINT, "  └─ %s", missing);
        page_end_line(page);
    }
    if (stack->note)
        page_put_paragraphs(page, PAGE_FAINT, "     ", stack->note);
}

static int32_t stack_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    static const struct pav_frames no_frames = {.size = sizeof no_frames};
    struct console *console = self->state;
    const struct pav_frames *stack = finding->row ? self->host->row_frames(finding->row) : NULL;
    if (!console_admit(console, finding, stack))
        return PAV_OK;
    finding_put_headline(&console->page, finding, self->run->origin);
    if (!g_strv_contains(finding->actions, "alert"))
        finding_put_context(&console->page, finding);
    if (!finding_is_verdict(finding))
        put_stack(&console->page, stack ? stack : &no_frames);
    return console_end_block(console);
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
        .table = stack_table,
        .tick = console_tick,
    };
    return &plugin;
}
