/* The registers of one frame after another, worked out from a copy of the stack. */
#pragma once

#include <pavcore/stacks.h>

#include <stdbool.h>
#include <string.h>

#include "common/symbols/arch.h"

#define MAX_DEPENDENCIES 256

/* Where in a capture a value was found. */
struct location {
    enum { FROM_NOWHERE, FROM_REGISTERS, FROM_MEMORY } part;
    uint32_t offset;
};

struct dependency {
    struct location origin;
    uint64_t value;
};

/* The words of a capture on which the unwinder depended. Most that it restores are never used. */
struct cache_key {
    bool is_incomplete; /* It depended on more than these. */
    size_t n_dependencies;
    struct dependency dependencies[MAX_DEPENDENCIES];
};

static inline uint64_t word_at(const void *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const uint8_t *)bytes + offset, sizeof word);
    return word;
}

static inline uint64_t capture_word(const struct pav_capture *capture, struct location origin)
{
    if (origin.part == FROM_NOWHERE)
        return 0;
    return word_at(origin.part == FROM_MEMORY ? capture->memory : capture->registers,
                   origin.offset);
}

/* By DWARF number; 0 if the capture's mask lacks it. */
uint64_t capture_register(const struct pav_capture *capture, const struct arch *arch,
                          unsigned number);

struct unwinder {
    const struct arch *arch;
    /* Each with its origin, until it has been used and is in the key. */
    struct dependency registers[ARCH_MAX_REGISTERS];
    struct cache_key *key;
    bool interrupted;     /* The pc is the next instruction to run, and not a return address. */
    bool follows_records; /* The last step was by the frame pointer. */
    uint64_t ran_out_at;  /* What was looked for beyond the end of the copy; or 0. */
    uint64_t signal_sp;   /* That of the latest signal's frame; or 0. */
    uint64_t memory_start;
    const uint8_t *memory;
    size_t memory_size;
};

enum unwind_result {
    UNWIND_MOVED,
    UNWIND_OUTERMOST,
    UNWIND_NO_RULE,     /* The registers are as they were. */
    UNWIND_OTHER_STACK, /* The runtime has switched stacks here. */
    UNWIND_FAILED
};

/* False if the capture lacks the pc or the sp. It borrows the capture's memory. */
bool unwinder_init(struct unwinder *unwinder, const struct arch *arch,
                   const struct pav_capture *capture, struct cache_key *key);
/* Fetches a word without yet depending on it. */
bool unwinder_peek(struct unwinder *unwinder, uint64_t address, struct dependency *word);
/* These two add what they give to the key. */
bool unwinder_read(struct unwinder *unwinder, uint64_t address, uint64_t *value);
uint64_t unwinder_register(struct unwinder *unwinder, unsigned number);

static inline struct dependency known_word(uint64_t value)
{
    return (struct dependency){.value = value};
}

/* The two ways to the caller of code that has no unwinding rules. */
enum unwind_result unwind_from_entry(struct unwinder *unwinder);
enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder);
