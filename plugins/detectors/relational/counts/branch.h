/* Finds the branch whose outcome lies behind a ratio's rise. */
#pragma once

#include "ratios.h"

struct changed_branch {
    uint32_t location;    /* LOCATION_NONE if no branch explains it. */
    double taken[N_RUNS]; /* The fraction that went towards the extra work, or round the loop. */
};

struct changed_branch branch_find(const struct graph *graph, const struct ratio *ratio);
