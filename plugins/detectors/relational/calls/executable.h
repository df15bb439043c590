/* The executable under study: its functions, and where they are in the source. */
#pragma once

#include "common/probes/code.h"
#include "detectors/relational/routines.h"
#include "detectors/relational/source-text.h"

/* One symbol that can be probed. Clones and overloads share a routine. */
struct entry_point {
    const struct function *function;
    uint32_t routine;
};

struct executable {
    struct binary *binary;
    char *path;      /* Absolute. */
    GArray *entries; /* Of struct entry_point, by address. */
};

/* Adds the functions to `routines`, as built for the bad run. */
struct executable *executable_open(const char *path, struct routines *routines, GError **error);
/* Takes NULL. */
void executable_free(struct executable *program);

static inline const struct entry_point *executable_entry(const struct executable *program,
                                                         guint index)
{
    return &g_array_index(program->entries, struct entry_point, index);
}

/* The one whose code has this address, or NULL; and its routine, or ROUTINE_NONE. */
const struct entry_point *executable_entry_at(const struct executable *program, uint64_t address);
uint32_t executable_routine_at(const struct executable *program, uint64_t address);

/* In inlined code, the innermost line. */
struct source_line executable_line_at(const struct executable *program, uint64_t address);
/* The line of the calling function itself, whatever it has inlined. */
struct source_line executable_line_of_call(const struct executable *program, uint64_t address);
/* Likewise for a call that leaves no return address, if the code has only one such. */
struct source_line executable_line_of_tail_call(const struct executable *program, uint32_t caller,
                                                uint32_t callee);
