/* An explanation in words. */
#include "explanation.h"

#include <inttypes.h>

enum {
    SENTENCE_PARTS = 3,
    SENTENCE_PERCENT = 5,
    LISTED_PARTS = 6,
    LISTED_PERCENT = 2,
    LISTED_FRAMES = 8,
};

#define DETAIL_INDENT "                   "

char *describe_duration(int64_t duration)
{
    char text[PAV_NUMBER_TEXT];
    struct pav_value value = pav_int(duration);
    return g_strdup(pav_number_format(&value, "ns", text));
}

static char *describe_thread(const struct actor *thread)
{
    if (thread->tid <= 0)
        return g_strdup(*thread->comm ? thread->comm : "a thread outside this container");
    return *thread->comm ? g_strdup_printf("%s (tid %d)", thread->comm, thread->tid)
                         : g_strdup_printf("thread %d", thread->tid);
}

/* ---- A part ---------------------------------------------------------------------------------- */

static void put_place(GString *text, const struct part *part)
{
    const struct call *place = find_place(part->stack);
    if (place)
        g_string_append_printf(text, " in %s", place_name(place));
    if (part->under)
        g_string_append_printf(text, " under %s", place_name(part->under));
}

static void put_running(GString *text, const struct part *part)
{
    put_place(text, part);
    if (part->cause)
        g_string_append_printf(text, "%s %s", part->is_mixed ? ", mostly" : "", part->cause->alone);
}

static void put_runnable(GString *text, const struct part *part)
{
    const struct actor *behind = &part->wait->behind;
    const char *mostly = part->is_mixed ? "mostly " : "";
    if (part->wait->flags & WAIT_THROTTLED)
        g_string_append_printf(text, ", %sheld back by its cgroup's CPU limit", mostly);
    else if (behind->tid == TIMELINE_IDLE_TID)
        g_string_append_printf(text, ", %swhile its CPU was idle", mostly);
    else if (*behind->comm)
        g_string_append_printf(text, ", waiting for a CPU %sbehind %s", mostly, behind->comm);
    else
        g_string_append(text, ", waiting for a CPU");
}

/* A process or a thread that ends is known by its name, and any other waker by what it was doing.
 */
static const char *name_waker(const struct part *part, const struct waker *waker)
{
    bool has_ended =
        g_strcmp0(part->cause->name, "child") == 0 || g_strcmp0(part->cause->name, "thread") == 0;
    if (skip_kernel(waker->stack) && !has_ended)
        return place_name(find_place(waker->stack));
    return *waker->thread.comm ? waker->thread.comm : "another thread";
}

static void put_blocked(GString *text, const struct part *part)
{
    const struct cause *cause = part->cause;
    const struct waker *waker = part_waker(part);
    bool timed_out = g_strcmp0(interrupt_kind(&part->wait->waker), "timer") == 0;
    const char *phrase = waker && cause->with_waker      ? cause->with_waker
                         : timed_out && cause->timed_out ? cause->timed_out
                                                         : cause->alone;
    put_place(text, part);
    if (*phrase)
        g_string_append_c(text, ' ');
    const char *gap = strstr(phrase, "%s");
    g_string_append_len(text, phrase, gap ? gap - phrase : -1);
    if (gap && waker)
        g_string_append_printf(text, "%s%s", name_waker(part, waker), gap + strlen("%s"));
}

char *part_describe(const struct part *part)
{
    static const char *const states[] = {"running", "runnable", "blocked", "unaccounted for"};
    GString *text = g_string_new(states[part->state]);
    if (part->is_rest)
        g_string_append(text, " elsewhere");
    else if (part->doubt)
        g_string_append_printf(text, " (%s)", part->doubt);
    else if (part->state == STATE_RUNNING)
        put_running(text, part);
    else if (part->state == STATE_RUNNABLE)
        put_runnable(text, part);
    else
        put_blocked(text, part);
    return g_string_free(text, FALSE);
}

/* ---- The sentence ---------------------------------------------------------------------------- */

static bool has_share(const struct part *part, int64_t whole, int percent)
{
    return part->duration >= whole / 100 * percent;
}

static void put_summary(GString *text, const GArray *parts, int64_t whole, guint most)
{
    for (guint i = 0; i < MIN(parts->len, most); i++) {
        const struct part *part = part_at(parts, i);
        if (i > 0 && !has_share(part, whole, SENTENCE_PERCENT))
            break;
        g_autofree char *duration = describe_duration(part->duration);
        g_autofree char *words = part_describe(part);
        g_string_append_printf(text, "%s%s %s", i > 0 ? ", " : "", duration, words);
    }
}

char *explanation_sentence(const struct explanation *explanation)
{
    int64_t whole = explanation->to - explanation->from;
    g_autofree char *duration = describe_duration(whole);
    GString *text = g_string_new(duration);
    g_string_append(text, ": ");
    put_summary(text, explanation->parts, whole, SENTENCE_PARTS);
    if (explanation->usual > 0) {
        g_autofree char *usual = describe_duration(explanation->usual);
        g_string_append_printf(text, "; a usual call takes %s", usual);
    }
    return g_string_free(text, FALSE);
}

/* ---- The list -------------------------------------------------------------------------------- */

static void put_frame(GString *text, const struct pav_frame *frame)
{
    if (frame->function)
        g_string_append(text, frame->function);
    else
        g_string_append_printf(text, "%s+0x%" PRIx64, frame->module ? frame->module : "?",
                               frame->address);
    if (frame->file && frame->line > 0) {
        const char *slash = strrchr(frame->file, '/');
        g_string_append_printf(text, " (%s:%" PRIu64 ")", slash ? slash + 1 : frame->file,
                               frame->line);
    }
}

/* From the function that the program called, outwards. The frames within that are in the JSON. */
static void put_stack(GString *text, const struct call *stack)
{
    const struct call *place = find_place(stack), *callee = NULL;
    for (const struct call *call = skip_kernel(stack); call && call != place; call = call->caller)
        callee = call;
    if (callee && callee->frame.function)
        g_string_append_printf(text, "%s < ", callee->frame.function);
    int count = 0;
    for (const struct call *call = place; call; call = call->caller) {
        if (call != place && !call_is_kernel(call) && call_is_system(call))
            continue;
        g_string_append(text, count > 0 ? " < " : "");
        if (++count > LISTED_FRAMES) {
            g_string_append(text, "…");
            return;
        }
        put_frame(text, &call->frame);
    }
}

static void put_detail(struct printout *printout, const char *start, const struct call *stack)
{
    g_autoptr(GString) text = g_string_new(start);
    if (stack) {
        g_string_append(text, *start ? " at " : "at ");
        put_stack(text, stack);
    }
    g_autofree char *safe = pav_text_printable(text->str, text->len, false);
    if (*safe)
        printout_put_paragraphs(printout, STYLE_FAINT, DETAIL_INDENT, safe);
}

GArray *explanation_meanwhile(const struct explanation *explanation, const struct part *part)
{
    const struct waker *waker = part_waker(part);
    if (!waker || !part->cause->with_waker || waker->thread.tid <= 0)
        return NULL;
    int64_t from = MAX(part->wait->start, explanation->from);
    int64_t to = MIN(part->wait->woken, explanation->to);
    GArray *parts = account_for(explanation->history, waker->thread.tid, from, MAX(from, to));
    if (parts->len == 0 || part_at(parts, 0)->doubt)
        g_clear_pointer(&parts, g_array_unref);
    return parts;
}

/* Whoever ended a wait was often what it waited for, so that thread's time is the next question. */
static void put_waker(struct printout *printout, const struct explanation *explanation,
                      const struct part *part, const struct waker *waker)
{
    g_autofree char *thread = describe_thread(&waker->thread);
    g_autofree char *start =
        g_strdup_printf("woken %sby %s", part->is_mixed ? "mostly " : "", thread);
    put_detail(printout, start, skip_kernel(waker->stack) ? waker->stack : NULL);

    g_autoptr(GArray) parts = explanation_meanwhile(explanation, part);
    if (!parts)
        return;
    g_autoptr(GString) text = g_string_new(part->n_waits == 1 ? "which meanwhile spent "
                                                              : "which in the longest wait spent ");
    put_summary(text, parts, part_at(parts, 0)->duration * 4, 2);
    put_detail(printout, text->str, NULL);
}

static void put_part(struct printout *printout, const struct explanation *explanation,
                     const struct part *part)
{
    g_autofree char *duration = describe_duration(part->duration);
    g_autofree char *words = part_describe(part);
    printout_printf(printout, STYLE_STRONG, "  %*s%s",
                    MAX(0, 9 - (int)printout_text_width(duration)), "", duration);
    printout_printf(printout, STYLE_FAINT, " %4.0f%%   ",
                    100 * (double)part->duration / (double)(explanation->to - explanation->from));
    printout_put(printout, STYLE_PLAIN, words);
    if (part->n_waits > 1)
        printout_printf(printout, STYLE_FAINT, " (%" PRIu64 " waits)", part->n_waits);
    else if (part->wait && part->n_waits == 0)
        printout_put(printout, STYLE_FAINT, " (many short waits)");
    printout_end_line(printout);

    put_detail(printout, "", part->stack);
    const struct waker *waker = part_waker(part);
    if (waker && part->cause->with_waker)
        put_waker(printout, explanation, part, waker);
    if (part->state == STATE_RUNNABLE && part->wait && part->wait->behind.tid > 0 &&
        !(part->wait->flags & WAIT_THROTTLED)) {
        g_autofree char *rival = describe_thread(&part->wait->behind);
        g_autofree char *text = g_strdup_printf("the CPU was running %s", rival);
        put_detail(printout, text, NULL);
    }
}

void explanation_put_parts(struct printout *printout, const struct explanation *explanation)
{
    for (guint i = 0; i < MIN(explanation->parts->len, LISTED_PARTS); i++) {
        const struct part *part = part_at(explanation->parts, i);
        if (i == 0 || has_share(part, explanation->to - explanation->from, LISTED_PERCENT))
            put_part(printout, explanation, part);
    }
}
