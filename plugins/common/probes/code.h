/* Finds the instructions of a function that matter to a tracer. x86-64 needs Capstone. */
#pragma once

#include "common/symbols/binary.h"

enum site_kind {
    SITE_RETURN,
    SITE_CALL,      /* `target` is 0 if it is indirect. */
    SITE_TAIL_CALL, /* An unconditional jump out of the function; `target` likewise. */
    SITE_BRANCH,    /* A conditional jump. */
    SITE_GLOBAL     /* An operand relative to the program counter; `target` is what it refers to. */
};

struct site {
    enum site_kind kind;
    uint64_t address;
    uint64_t target;
    bool leaves;        /* A branch to another function: a conditional tail call. */
    const char *import; /* If it leaves for a function of another binary, that one's symbol. */
    char mnemonic[8];   /* Such as "jne". */
};

/* A new array of struct site, for the function and its cold part. NULL if some of its code cannot
 * be decoded: a probe in the middle of an instruction would corrupt the program. */
GArray *code_scan(struct binary *binary, const struct function *function);
/* The instruction that a direct call returns to; 0 if there is none that takes a probe. */
uint64_t code_after_call(struct binary *binary, const struct site *call);
/* For each struct function, a new array of the addresses at which its direct callers carry on. It
 * is empty if there would be more than `limit` in all. */
GPtrArray *code_return_sites(struct binary *binary, const GPtrArray *callees, guint limit);
