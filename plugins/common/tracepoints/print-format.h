/* What the `print fmt` line of a tracepoint says about how its fields are written. */
#pragma once

#include "tracepoint.h"

/* The notation that __print_symbolic, __print_flags or %pI gives the field; NULL if none does. It
 * lives for ever. */
const struct pav_notation *print_format_notation(const char *format,
                                                 const struct tracepoint_field *field);
