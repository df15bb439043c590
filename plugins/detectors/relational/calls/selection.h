/* Chooses the functions to probe. */
#pragma once

#include "executable.h"

struct selection {
    uint32_t budget;
    uint32_t symptom;           /* Or ROUTINE_NONE. */
    const char *const *include; /* Globs, ending with NULL; with none, everything. */
    const char *const *exclude;
    bool reuse; /* Keep to the baseline's probes, and to functions that are new since. */
};

/* Marks the chosen routines as probed in the bad run, and returns how many there are. */
uint32_t select_probes(const struct selection *selection, const struct executable *program,
                       struct routines *routines);
