/* Finds numbers in what programs print. `point` is the decimal mark. */
#pragma once

#include <pavcore/helpers.h>

enum { MAX_SUFFIX = 15 };

struct figure {
    struct pav_value value;      /* An integer if it is written as one and fits 64 bits. */
    char suffix[MAX_SUFFIX + 1]; /* The word after it, which may be its unit. */
    const char *start;
    const char *end; /* After the suffix. */
};

/* Finds the first number at or after `from` that is no part of a word, as the 0 of GPU0 is. */
bool figure_find(const char *text, const char *from, char point, struct figure *figure);
/* Whether `cell` is a number, perhaps with a suffix, and nothing else. */
bool figure_parse(const char *cell, char point, struct figure *figure);
/* Whether `cell` is a way of saying that there is no value, such as [N/A] or a dash. */
bool figure_is_missing(const char *cell);

/* A long double holds any 64-bit integer, so arithmetic on counters loses nothing. */
long double value_widen(const struct pav_value *value);
struct pav_value value_narrow(long double number);
