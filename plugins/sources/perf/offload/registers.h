/* Where the kernel's struct pt_regs keeps the user's registers. */
#pragma once

#include <stdint.h>

#include "common/kernel/syscalls.h"

struct saved_registers {
    const char *const *names; /* As uprobe_events spells them, one for each word; ends with NULL. */
    const char *arguments[SYSCALL_MAX_ARGUMENTS];
    const char *pc;
    int32_t call_number;              /* The offset of its 32 bits. */
    int32_t mode, mode_mask, mode_64; /* Likewise of 16 that tell a 64-bit program. */
};

/* NULL if they are not known. */
const struct saved_registers *saved_registers(void);
/* -1 if there is none of that name. */
int32_t saved_register_offset(const char *name);
