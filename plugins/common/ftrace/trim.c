#include "common/ftrace/trim.h"

#include <glib.h>
#include <stdbool.h>

struct trimmed {
    struct pav_stack stack;
    struct pav_stack *whole;
    struct pav_frames frames;
};

/* How many there are depends on the kernel and the event, so they are known by name. */
static bool is_tracer(const char *function)
{
    static const char *const prefixes[] = {"trace_", "traceiter_", "ftrace_", "kprobe_",
                                           "kretprobe_"};
    function += strspn(function, "_");
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(function, prefixes[i]))
            return true;
    return false;
}

/* A function probe enters the kernel only to be traced. */
static bool is_probe_trap(const char *function)
{
    return g_pattern_match_simple("*u*probe_trace_func*", function) ||
           g_pattern_match_simple("u*probe_dispatcher*", function);
}

static uint64_t count_tracer_frames(const struct pav_frames *frames)
{
    bool in_trap = false;
    uint64_t count = 0;
    for (; count < frames->count && frames->frames[count]->flags & PAV_FRAME_KERNEL; count++) {
        const char *function = frames->frames[count]->function;
        in_trap = in_trap || (function && is_probe_trap(function));
        if (!in_trap && !(function && is_tracer(function)))
            break;
    }
    return count;
}

static const struct pav_frames *resolve(struct pav_stack *stack)
{
    struct trimmed *trimmed = (struct trimmed *)stack;
    const struct pav_frames *whole = trimmed->whole->resolve(trimmed->whole);
    uint64_t count = whole ? count_tracer_frames(whole) : 0;
    if (count == 0)
        return whole;
    trimmed->frames = *whole;
    trimmed->frames.frames += count;
    trimmed->frames.count -= count;
    return &trimmed->frames;
}

static void release(struct pav_stack *stack)
{
    struct trimmed *trimmed = (struct trimmed *)stack;
    trimmed->whole->release(trimmed->whole);
    g_free(trimmed);
}

struct pav_stack *trim_stack(struct pav_stack *whole)
{
    struct trimmed *trimmed = g_new(struct trimmed, 1);
    trimmed->stack = (struct pav_stack){sizeof trimmed->stack, whole->weight + sizeof *trimmed,
                                        resolve, release};
    trimmed->whole = whole;
    return &trimmed->stack;
}
