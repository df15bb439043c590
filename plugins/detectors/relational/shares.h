/* Divides the extra work among causes, best first, so that their shares never add up to more than
 * all of it. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "thresholds.h"

struct shares {
    double extra;
    double taken; /* As a fraction. */
};

/* False if too little is left of the work to be worth a finding. */
static inline bool shares_take(struct shares *shares, double work, double *share)
{
    *share = fmin(work / shares->extra, 1 - shares->taken);
    if (!(*share >= MIN_SHARE))
        return false;
    shares->taken += *share;
    return true;
}
