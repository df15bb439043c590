#include "stacks/truncation.h"

#include <glib.h>

enum {
    LARGEST_COPY = 64 << 10,
    /* The copy shares that with the rest of its record. */
    NEARLY_LARGEST_COPY = 60 << 10,
    /* The kernel's frame for a signal, with all vector registers. */
    LARGEST_SIGNAL_FRAME = 16 << 10
};

static const char *short_copy_cause(const struct pav_capture *capture,
                                    const struct unwinder *unwinder, bool is_live)
{
    if (capture->memory_size == 0)
        return "no copy of the stack was taken, as happens while its top page is being faulted in";
    if (capture->memory_size >= NEARLY_LARGEST_COPY ||
        unwinder->ran_out_at - unwinder->memory_start >= LARGEST_COPY)
        return "the stack is deeper than the 64 KiB that the kernel can copy";
    if (capture->memory_size < MIN(capture->memory_limit, NEARLY_LARGEST_COPY))
        return "the kernel's copy of the stack ends at a page that was not in memory";
    return is_live ? "the stack is deeper than the copy taken of it; raise perf.stack-size"
                   : "the stack is deeper than the copy taken of it; record with --call-graph "
                     "dwarf,65528";
}

const char *truncation_cause(const struct pav_capture *capture, const struct unwinder *unwinder,
                             struct dead_end end)
{
    uint64_t sp = unwinder->registers[unwinder->arch->sp].value;
    if (end.result == UNWIND_OTHER_STACK)
        return "Go runs this on the thread's own stack, and the goroutine's is not copied";
    if (end.is_after_signal && sp - unwinder->signal_sp > LARGEST_SIGNAL_FRAME)
        return "the signal's handler runs on a stack of its own (sigaltstack), and the stack that "
               "it interrupted is not copied";
    if (end.has_left_the_code && !unwinder->follows_records)
        return "a return address leads to no code: the stack is damaged, or a coroutine starts "
               "here";
    if (sp < unwinder->memory_start)
        return "the callers are on another stack, which is not copied";
    if (unwinder->ran_out_at)
        return short_copy_cause(capture, unwinder, end.is_live);
    if (end.result == UNWIND_MOVED && !end.has_left_the_code)
        return "the stack has too many frames";
    return end.lacks_rule ? "the last function has neither unwind tables nor a frame pointer; "
                            "build it with -fasynchronous-unwind-tables, or install its debug file"
                          : NULL;
}
