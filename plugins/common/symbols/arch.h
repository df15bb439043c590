/* All that pavcore knows of each processor's registers. */
#pragma once

#include <stdint.h>

#define ARCH_MAX_REGISTERS 33

struct arch_register {
    const char *name; /* As uprobe_events spells it, less the `%`. */
    uint8_t perf;     /* Its bit in sample_regs_user. */
};

/* Go's calling convention is its own. Results use the registers of arguments. */
struct go_registers {
    uint8_t goroutine;
    uint8_t n_arguments;
    uint8_t arguments[16];
    uint8_t n_float_arguments;
};

/* Registers are referred to by their DWARF numbers. */
struct arch {
    const char *name;     /* As `uname -m` prints it. */
    uint16_t elf_machine; /* EM_* */
    uint8_t n_registers;
    struct arch_register registers[ARCH_MAX_REGISTERS];
    uint8_t pc;
    uint8_t sp;
    uint8_t fp;
    int8_t link; /* Holds the return address on entry; -1 if the call pushes it instead. */
    uint8_t result;
    uint8_t n_arguments; /* How many integer arguments travel in registers. */
    uint8_t arguments[8];
    uint8_t n_float_arguments;
    int8_t result_address; /* Points at room for a large result; -1 if the first argument does. */
    uint64_t code_mask;    /* Clears what is not address from a saved return address. */
    struct go_registers go;
};

/* Each returns NULL for a processor that has no table. */
const struct arch *arch_native(void);
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_machine(unsigned elf_machine);

/* The sample_regs_user that unwinding needs; 0 for NULL. */
uint64_t arch_sample_mask(const struct arch *arch);
