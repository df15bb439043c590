/* The registers of one frame after another, worked out from a copy of the stack. */
#pragma once

#include "common/symbols/symbols.h"

struct unwinder {
    const struct arch *arch;
    uint64_t registers[ARCH_MAX_REGISTERS];
    bool interrupted; /* The pc is the next instruction to run, and not a return address. */
    bool ran_out;     /* Something was looked for beyond the end of the copy. */
    uint64_t memory_start;
    const uint8_t *memory;
    size_t memory_size;
};

enum unwind_result {
    UNWIND_MOVED,
    UNWIND_OUTERMOST,
    UNWIND_NO_RULE, /* The registers are as they were. */
    UNWIND_FAILED
};

/* False if the capture lacks the pc or the sp. It borrows the capture's memory. */
bool unwinder_init(struct unwinder *unwinder, const struct arch *arch,
                   const struct capture *capture);
bool unwinder_read(struct unwinder *unwinder, uint64_t address, uint64_t *value);

/* The two ways to the caller of code that has no unwinding rules. */
enum unwind_result unwind_from_entry(struct unwinder *unwinder);
enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder);
