/* Rebuilds a binary that cannot be opened from what a process has mapped of it. */
#pragma once

#include <pavcore/stacks.h>

/* A new descriptor of an ELF file with the binary's unwinding rules, exported symbols and build id.
 * -1 if the process's memory cannot be read. */
int memory_copy_binary(int32_t pid, const struct pav_mapping *mapping);
