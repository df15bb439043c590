/* Says why unwinding stopped short of a thread's start. */
#pragma once

#include "stacks/unwind.h"

/* What was known at the last step. */
struct dead_end {
    enum unwind_result result;
    bool is_live;
    bool lacks_rule;        /* The code is in a binary, which has no unwind tables for it. */
    bool is_after_signal;   /* The last frame is the one that a signal interrupted. */
    bool has_left_the_code; /* The return address led to no code. */
};

/* NULL if there is nothing to add to what the last frame's own note says. */
const char *truncation_cause(const struct pav_capture *capture, const struct unwinder *unwinder,
                             struct dead_end end);
