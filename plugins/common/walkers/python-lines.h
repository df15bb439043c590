/* CPython's tables from bytecode to lines, of which 3.9, 3.10 and 3.11 each brought a new form. */
#pragma once

#include "functions.h"

/* The line of the instruction at this many bytes; 0 if it has none, or the table does not tell. */
uint32_t python_line(const struct function *function, uint32_t minor, int64_t position);
