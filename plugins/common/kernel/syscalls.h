/* The system calls, by number. */
#pragma once

#include <stddef.h>

#include "platform.h"

enum { SYSCALL_NUMBERS = 512, SYSCALL_MAX_ARGUMENTS = 6 };

struct syscall_signature {
    const char *name;              /* As in its tracepoints, which say newfstat for fstat. */
    int16_t numbers[N_NUMBERINGS]; /* -1 where there is no such call. */
    /* "u32 fd, *buf, size_t count". One without a type is an unsigned long. */
    const char *arguments;
};

struct syscall_table {
    const struct syscall_signature *by_number[SYSCALL_NUMBERS];
    struct pav_notation notation; /* Of the numbers. */
};

/* It lives for ever, and is empty if the platform's numbers are not known. */
const struct syscall_table *syscall_table(const struct platform *platform);

/* NULL for a number that is not known. */
static inline const struct syscall_signature *syscall_by_number(const struct syscall_table *table,
                                                                int64_t number)
{
    return number >= 0 && number < SYSCALL_NUMBERS ? table->by_number[number] : NULL;
}
