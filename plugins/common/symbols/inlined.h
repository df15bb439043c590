/* Where debug information shows that functions were inlined. */
#pragma once

#include "common/symbols/binary.h"

/* A new array with a guint for each struct function: in how many places a call of it was inlined.
 * Their own units are searched in full, and the others for a bounded time. */
GArray *binary_count_inlined(struct binary *binary, const GPtrArray *functions);
