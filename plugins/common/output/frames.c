#include "common/output/frames.h"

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

static void put_frame(struct printout *printout, const struct pav_frame *frame)
{
    enum printout_style style = frame->flags & PAV_FRAME_KERNEL ? STYLE_PLAIN : STYLE_STRONG;
    if (frame->module)
        printout_printf(printout, STYLE_FAINT, "%s!", frame->module);
    if (frame->function)
        printout_put(printout, style, frame->function);
    else
        printout_printf(printout, STYLE_PLAIN, "0x%" PRIx64, frame->address);
    if (frame->file)
        printout_printf(printout, STYLE_PLACE, " %s", frame->file);
    if (frame->file && frame->line > 0)
        printout_printf(printout, STYLE_PLACE, ":%" PRIu64, frame->line);
    if (frame->flags & PAV_FRAME_INLINED)
        printout_put(printout, STYLE_FAINT, " (inlined)");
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

void frames_put_tree(struct printout *printout, const struct pav_frames *stack, const char *indent,
                     uint64_t most)
{
    static const struct pav_frames no_frames = {.size = sizeof no_frames};
    stack = stack ? stack : &no_frames;
    const char *missing = explain_missing(stack);
    for (uint64_t i = 0, lines = 0; i < stack->count; lines++) {
        if (lines == most) {
            printout_printf(printout, STYLE_FAINT, "%s└─ (%" PRIu64 " more)", indent,
                            stack->count - i);
            printout_end_line(printout);
            return;
        }
        uint64_t times = run_length(stack, i);
        printout_printf(printout, STYLE_FAINT, "%s%s─ ", indent,
                        i + times < stack->count || missing ? "├" : "└");
        put_frame(printout, stack->frames[i]);
        if (times > 1)
            printout_printf(printout, STYLE_FAINT, " (%" PRIu64 " times)", times);
        printout_end_line(printout);
        i += times;
    }
    if (missing) {
        printout_printf(printout, STYLE_FAINT, "%s└─ %s", indent, missing);
        printout_end_line(printout);
    }
    if (stack->note) {
        g_autofree char *deeper = g_strconcat(indent, "   ", NULL);
        printout_put_paragraphs(printout, STYLE_FAINT, deeper, stack->note);
    }
}

char *frames_join(const struct pav_frames *stack)
{
    if (!stack || stack->count == 0)
        return stack && (stack->flags & PAV_FRAMES_LOST) ? g_strdup("[lost]") : NULL;
    GString *text = g_string_new(NULL);
    for (uint64_t i = 0; i < stack->count; i++) {
        const struct pav_frame *frame = stack->frames[i];
        g_string_append(text, i > 0 ? " < " : "");
        if (frame->function)
            g_string_append(text, frame->function);
        else
            g_string_append_printf(text, "%s+0x%" PRIx64, frame->module ? frame->module : "?",
                                   frame->address);
        if (frame->file && frame->line > 0)
            g_string_append_printf(text, " (%s:%" PRIu64 ")", frame->file, frame->line);
    }
    return g_string_free(text, FALSE);
}
