/* The registers of one frame after another, worked out from a copy of the stack. */
#pragma once

#include <string.h>

#include "common/symbols/symbols.h"

#define TRAIL_MAX_CLUES 256

/* Where in a capture a value was found. */
struct spot {
    enum { FROM_NOWHERE, FROM_REGISTERS, FROM_MEMORY } part;
    uint32_t offset;
};

struct clue {
    struct spot origin;
    uint64_t value;
};

/* The words of a capture that have steered a walk. Most that it restores never do. */
struct trail {
    bool is_partial; /* The walk depended on more than these. */
    size_t n_clues;
    struct clue clues[TRAIL_MAX_CLUES];
};

static inline uint64_t word_at(const void *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const uint8_t *)bytes + offset, sizeof word);
    return word;
}

static inline uint64_t capture_word(const struct capture *capture, struct spot origin)
{
    if (origin.part == FROM_NOWHERE)
        return 0;
    return word_at(origin.part == FROM_MEMORY ? capture->memory : capture->registers,
                   origin.offset);
}

/* By DWARF number; 0 if the capture's mask lacks it. */
uint64_t capture_register(const struct capture *capture, const struct arch *arch, unsigned number);

struct unwinder {
    const struct arch *arch;
    /* Each with its origin, until it has been used and is on the trail. */
    struct clue registers[ARCH_MAX_REGISTERS];
    struct trail *trail;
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
                   const struct capture *capture, struct trail *trail);
/* Fetches a word without yet depending on it. */
bool unwinder_peek(struct unwinder *unwinder, uint64_t address, struct clue *word);
/* These two leave what they give on the trail. */
bool unwinder_read(struct unwinder *unwinder, uint64_t address, uint64_t *value);
uint64_t unwinder_register(struct unwinder *unwinder, unsigned number);

static inline struct clue known_word(uint64_t value)
{
    return (struct clue){.value = value};
}

/* The two ways to the caller of code that has no unwinding rules. */
enum unwind_result unwind_from_entry(struct unwinder *unwinder);
enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder);
