/* The `runtime_data` that the perf source gives the providers of Python's and V8's frames. It
 * holds all that they need, since it may be named long after the process has gone. */
#pragma once

#include "format.h"

#define NAMED_STACK_MAGIC UINT64_C(0x7061766e616d6531)

/* A text is an offset from the start of the stack, or 0 for none. */
struct named_frame {
    uint64_t anchor; /* As in struct walk_frame. */
    uint32_t function, file;
    uint32_t line;
    uint16_t flags; /* pav_frame_flags */
    uint8_t is_plumbing;
    uint8_t is_opaque; /* If it runs compiled code, what was inlined into that is unknown. */
};

/* The texts follow the frames. */
struct named_stack {
    uint64_t magic;
    uint16_t runtime; /* 0 if the thread was not walked. */
    uint16_t version; /* As in struct walk_header. */
    uint32_t flags;   /* walk_stack_flags */
    uint32_t note;    /* A text: why frames or names are missing. */
    uint32_t n_frames;
    struct named_frame frames[];
};
