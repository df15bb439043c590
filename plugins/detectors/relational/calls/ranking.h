/* The part of a diagnosis that works on a finished comparison. */
#pragma once

#include "diagnosis.h"

/* Walks back from every context, and fills in all but `slower`. `costs` has the weight of one call
 * of each routine. */
void rank_causes(struct diagnosis *diagnosis, const double *costs);
