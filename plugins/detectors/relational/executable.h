/* The executable under study: its functions, and where they are in the source. */
#pragma once

#include "common/probes/code.h"
#include "routines.h"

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

/* The routine whose code has this address, or ROUTINE_NONE. */
uint32_t executable_routine_at(const struct executable *program, uint64_t address);
/* Each returns a new "file:line", or NULL. A call that cannot be found gives the callee's place. */
char *executable_place_of(const struct executable *program, uint32_t routine);
char *executable_place_of_call(const struct executable *program, uint32_t caller, uint32_t callee);
char *executable_place_at(const struct executable *program, uint64_t address);

/* Whether something in the process may read or switch stacks, and so meet the return addresses
 * that the kernel's return probes forge. An exception that meets one ends the process. */
bool executable_may_unwind(const struct executable *program);
