/* Pairs the lines of two versions of a function, as diff does. */
#pragma once

#include "detectors/relational/containers.h"

#define LINE_GONE (-1)

struct alignment {
    GArray *to_new; /* Of int32_t, for each old line: the new one in its place, or LINE_GONE. */
    GArray *edited; /* Of bool, for each new line: no old one is equal to it. */
};

/* The versions are arrays of a uint32_t hash for each line. */
struct alignment *alignment_new(const GArray *old, const GArray *new);
void alignment_free(void *data);
