/* How far independent noise reaches, judged by the tail of what it has been. */
#pragma once

#include "peaks.h"

/* The value that noise passes only a few times in ten million. Of its `n_values`, `n_above` were
 * above `centre`. Infinite if there are too few peaks to tell. */
double tail_reach(const struct ranking *peaks, double centre, double n_values, double n_above);
