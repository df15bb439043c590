/* Reads decimal numbers quickly and exactly. The text need not end with a NUL. */
#pragma once

#include <pavcore/plugin.h>

#include <stdbool.h>
#include <stddef.h>

/* Reads the number that `text` starts with, such as `-12`, `+.5` or `1e-3`, and returns its length,
 * or 0. Bare digits give PAV_INT, or PAV_UINT if they need it; all else gives PAV_FLOAT. */
size_t number_scan(const char *text, size_t length, struct pav_value *value);
/* Whether all of `text` is such a number, or `0xff`, or NaN, Inf or Infinity in any case. */
bool number_parse(const char *text, size_t length, struct pav_value *value);
/* Reads a count of units of `unit` nanoseconds, keeping digits that a double would lose. False if
 * it is not a decimal number, or does not fit. */
bool number_parse_time(const char *text, size_t length, int64_t unit, int64_t *time);
