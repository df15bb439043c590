/* Turns callgrind's calls into those of the program's own code. A library is opaque, so what it
 * calls back counts as called from where the program called the library. */
#pragma once

#include "tally.h"

/* Adds the calls to the functions that own the tally's sites. */
void call_sites_add(const struct tally_program *program, struct locations *locations);

/* callgrind names code that has no symbol by its address. */
static inline bool is_unnamed(const char *function)
{
    return !*function || g_str_has_prefix(function, "0x");
}
