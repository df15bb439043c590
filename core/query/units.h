/* The algebra of units. NULL is a number whose unit is not known, and goes with any other. The
 * empty unit is that of a ratio, which is known to have none. */
#pragma once

#include "base/pool.h"

/* What a value in `from` has to be multiplied by to be in `to`; 0 if they measure other things. */
double unit_conversion(const char *from, const char *to);
/* The unit of a product or a quotient, and what that has to be multiplied by to be in it. */
const char *unit_combine(struct pool *pool, const char *left, const char *right, bool divides,
                         double *factor);
/* Such as "a duration", for messages. */
const char *unit_describe(struct pool *pool, const char *unit);
