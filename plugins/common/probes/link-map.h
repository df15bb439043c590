/* The dynamic loader's list of a running process's modules. It is in the order in which the loader
 * looks for a symbol, which the order of their addresses does not tell. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A module's code lies between these. */
struct loaded_module {
    uint64_t base, dynamic_section;
};

/* Empty if the process has no such list yet, or its memory cannot be read. */
GArray *link_map_read(int32_t pid);
