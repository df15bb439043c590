#include "stacks/frame-search.h"

#include <elf.h>
#include <string.h>

#include "common/symbols/cfi.h"

enum {
    MAX_ROWS = 256, /* Of unwind rules, between the prologue and the code in question. */
    PROLOGUE_SIZE = 64,
    FRAME_RECORD_SIZE = 16 /* The saved frame pointer, and the return address. */
};

static int32_t load_i32(const uint8_t *bytes)
{
    int32_t number;
    memcpy(&number, bytes, sizeof number);
    return GINT32_FROM_LE(number);
}

/* The place just after `push %rbp`, where alone the rules count 16 from the sp; or 0. */
static uint64_t find_prologue(struct binary *binary, uint64_t address)
{
    for (int row = 0; row < MAX_ROWS; row++) {
        struct cfi_rule *rule = cfi_rule_read(binary, address);
        if (!rule)
            return 0;
        int64_t distance;
        bool is_prologue = cfi_rule_counts_from(rule, binary_arch(binary)->sp, &distance) &&
                           distance == FRAME_RECORD_SIZE;
        uint64_t start = cfi_rule_start(rule);
        cfi_rule_free(rule);
        if (is_prologue)
            return start;
        address = start - 1;
    }
    return 0;
}

/* The N of the prologue's `sub $N, %rsp`; 0 if it has none. */
static uint64_t size_of_locals(struct binary *binary, uint64_t address)
{
    enum { SHORT_SIZE = 4, LONG_SIZE = 7 };
    uint64_t start = find_prologue(binary, address);
    size_t size = start && start < address ? MIN(address - start, PROLOGUE_SIZE) : 0;
    const uint8_t *code = size ? binary_bytes(binary, start, size) : NULL;
    for (size_t at = 0; code && at + SHORT_SIZE <= size; at++) {
        if (memcmp(code + at, "\x48\x83\xec", 3) == 0)
            return MAX((int8_t)code[at + 3], 0);
        if (memcmp(code + at, "\x48\x81\xec", 3) == 0 && at + LONG_SIZE <= size)
            return MAX(load_i32(code + at + 3), 0);
    }
    return 0;
}

bool frame_needs_pointer(struct binary *binary, uint64_t address, uint64_t *least)
{
    const struct arch *arch = binary_arch(binary);
    struct cfi_rule *rule = cfi_rule_read(binary, address);
    int64_t distance;
    bool is_needed = !rule || cfi_rule_counts_from(rule, arch->fp, &distance);
    *least = 0;
    if (rule && is_needed && arch->elf_machine == EM_X86_64)
        *least = size_of_locals(binary, address) +
                 MAX(cfi_rule_count_saved(rule) * sizeof(uint64_t), FRAME_RECORD_SIZE) -
                 FRAME_RECORD_SIZE;
    cfi_rule_free(rule);
    return is_needed;
}

static bool follows_x86_call(struct binary *binary, uint64_t address)
{
    enum { DIRECT = 0xe8, DIRECT_SIZE = 5, INDIRECT = 0xff, INDIRECT_FORM = 2, LONGEST = 7 };
    const uint8_t *code = binary_bytes(binary, address - LONGEST, LONGEST);
    if (!code)
        return true;
    const uint8_t *end = code + LONGEST;
    if (end[-DIRECT_SIZE] == DIRECT)
        return true;
    for (const uint8_t *at = code; at + 2 <= end; at++)
        if (at[0] == INDIRECT && (at[1] >> 3 & 7) == INDIRECT_FORM)
            return true;
    return false;
}

static bool follows_arm_call(struct binary *binary, uint64_t address)
{
    const uint8_t *code = binary_bytes(binary, address - sizeof(uint32_t), sizeof(uint32_t));
    if (!code)
        return true;
    uint32_t instruction = (uint32_t)load_i32(code);
    /* BL, or BLR with or without pointer authentication. */
    return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}

bool frame_may_follow_call(struct binary *binary, uint64_t address)
{
    return binary_arch(binary)->elf_machine == EM_X86_64 ? follows_x86_call(binary, address)
                                                         : follows_arm_call(binary, address);
}
