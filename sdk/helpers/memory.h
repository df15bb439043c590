/* Allocation that cannot fail, as in the rest of pavcore. */
#pragma once

#include <stdlib.h>

static inline void *pav_checked(void *allocation)
{
    if (!allocation)
        abort();
    return allocation;
}
