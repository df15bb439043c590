/* A .dwp file, which holds the .dwo files of a whole binary: DWARF 5's form, or GNU's before it. */
#pragma once

#include "common/symbols/dwarf-sections.h"

/* `package` is its sections, in memory. Makes the .dwo image of one unit; NULL if it has none. */
GBytes *package_extract(const GArray *package, uint64_t unit_id, Elf *model);
