#include "common/symbols/arch.h"

#include <elf.h>
#include <glib.h>

/* clang-format off */
static const struct arch x86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .n_registers = 17,
    .registers = {
        {"ax", 0},   {"dx", 3},   {"cx", 2},   {"bx", 1},   {"si", 4},   {"di", 5},
        {"bp", 6},   {"sp", 7},   {"r8", 16},  {"r9", 17},  {"r10", 18}, {"r11", 19},
        {"r12", 20}, {"r13", 21}, {"r14", 22}, {"r15", 23}, {"ip", 8},
    },
    .pc = 16,
    .sp = 7,
    .fp = 6,
    .link = -1,
    .result = 0,
    .n_arguments = 6,
    .arguments = {5, 4, 1, 2, 8, 9},
    .n_float_arguments = 8,
    .result_address = -1,
    .code_mask = UINT64_MAX,
    .go = {14, 9, {0, 3, 2, 5, 4, 8, 9, 10, 11}, 15},
};

static const struct arch aarch64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .n_registers = 33,
    .registers = {
        {"x0", 0},   {"x1", 1},   {"x2", 2},   {"x3", 3},   {"x4", 4},   {"x5", 5},
        {"x6", 6},   {"x7", 7},   {"x8", 8},   {"x9", 9},   {"x10", 10}, {"x11", 11},
        {"x12", 12}, {"x13", 13}, {"x14", 14}, {"x15", 15}, {"x16", 16}, {"x17", 17},
        {"x18", 18}, {"x19", 19}, {"x20", 20}, {"x21", 21}, {"x22", 22}, {"x23", 23},
        {"x24", 24}, {"x25", 25}, {"x26", 26}, {"x27", 27}, {"x28", 28}, {"x29", 29},
        {"x30", 30}, {"sp", 31},  {"pc", 32},
    },
    .pc = 32,
    .sp = 31,
    .fp = 29,
    .link = 30,
    .result = 0,
    .n_arguments = 8,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .n_float_arguments = 8,
    .result_address = 8,
    .code_mask = (UINT64_C(1) << 48) - 1, /* Pointer authentication signs the bits above. */
    .go = {28, 16, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, 16},
};
/* clang-format on */

static const struct arch *const known[] = {&x86_64, &aarch64};

const struct arch *arch_native(void)
{
#if defined(__x86_64__)
    return &x86_64;
#elif defined(__aarch64__)
    return &aarch64;
#else
    return NULL;
#endif
}

const struct arch *arch_by_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_strcmp0(known[i]->name, name) == 0)
            return known[i];
    return NULL;
}

const struct arch *arch_by_machine(unsigned elf_machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (known[i]->elf_machine == elf_machine)
            return known[i];
    return NULL;
}

uint64_t arch_sample_mask(const struct arch *arch)
{
    uint64_t mask = 0;
    for (unsigned i = 0; arch && i < arch->n_registers; i++)
        mask |= UINT64_C(1) << arch->registers[i].perf;
    return mask;
}
