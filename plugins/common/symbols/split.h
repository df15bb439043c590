/* With -gsplit-dwarf, a binary has only a skeleton of each unit, with its lines. The rest is in a
 * .dwo file, or in a .dwp package of those. */
#pragma once

#include "common/symbols/binary.h"
#include "common/symbols/dwarf-sections.h"

struct split;

/* Borrows the binary, and the image that has its skeletons. */
struct split *split_new(struct binary *binary, const struct dwarf_image *skeletons);
/* Takes NULL. */
void split_free(struct split *split);
/* False if the rest of the unit cannot be found. */
bool split_find_unit(struct split *split, Dwarf_Die *skeleton, Dwarf_Die *unit);
