/* All that the analysis needs of one run: the counts of the program's own code, and enough about
 * that code to compare it with another build. It refers to no binary, so a baseline can hold it.
 *
 * A cost is a number of instructions, in which a system call counts as SYSCALL_COST. */
#pragma once

#include "locations.h"

#define SYSCALL_COST 2000

enum instruction_flags {
    INSTRUCTION_TRANSFERS = 1 << 0, /* A jump or a call. */
    INSTRUCTION_INDIRECT = 1 << 1
};

/* One that ran. */
struct instruction {
    uint32_t ordinal; /* Among all those of its function, but for padding. */
    uint32_t location;
    uint32_t constant; /* A hash of its immediate operand, unless that is an address; or 0. */
    uint32_t flags;
    double count;
    double cost;
};

/* A jump or a fall-through. Its ends are indexes into the function's instructions. */
struct flow {
    uint32_t from;
    uint32_t to;
    double count;
};

enum call_flags {
    CALL_LIBRARY = 1 << 0,     /* The callee is opaque: only its cost is known. */
    CALL_TO_NESTED = 1 << 1,   /* The callee was on the stack already. */
    CALL_FROM_NESTED = 1 << 2, /* So was the caller. */
    CALL_CONTINUES = 1 << 3    /* It only enters a piece that the compiler split off the caller. */
};

struct call_site {
    uint32_t from;
    uint32_t callee; /* A routine. */
    uint32_t flags;
    double count;
    double cost; /* With the callee's. */
};

/* A place in the source that some instruction came from. */
struct mark {
    uint32_t function;
    int32_t offset;
    uint32_t column;
};

/* The code of one symbol. Without instructions, it did not run. */
struct machine_function {
    char *symbol; /* Without a suffix such as ".part.0". */
    uint32_t routine;
    uint32_t shape; /* A hash of the mnemonics and callees; 0 if the code could not be read. */
    GArray *marks;
    GArray *instructions; /* By ordinal. */
    GArray *flows;
    GArray *calls;
    double outermost_calls; /* Of it, from anywhere, */
    double nested_calls;
    double inclusive_cost; /* and the cost of the former. */
};

struct recording {
    char *program;
    char *arguments;
    double cost;
    gint64 built;   /* When its newest binary was modified. It is not saved. */
    bool has_loops; /* Addresses and jumps were recorded. */
    bool is_whole;  /* No function that the other run may have executed is left out. */
    GPtrArray *functions;
    /* By routine: a GArray of the uint32_t hashes of its source lines, where those were found. */
    GHashTable *texts;
};

struct recording *recording_new(void);
/* Takes NULL. */
void recording_free(struct recording *recording);
struct machine_function *recording_add_function(struct recording *recording, const char *symbol);

static inline struct instruction *instruction_at(const struct machine_function *function,
                                                 uint32_t index)
{
    return &g_array_index(function->instructions, struct instruction, index);
}

/* Sorts an array of struct mark, and removes the repeats. */
void marks_sort(GArray *marks);
int mark_compare(const void *a, const void *b);
