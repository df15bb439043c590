/* Reads numbers as people and spreadsheets write them: 1,234.5 and 1 234,5, (12) and $3, 45 %. */
#pragma once

#include <pavcore/plugin.h>

#include <stdbool.h>
#include <stddef.h>

#define AMOUNT_LONGEST 64

struct amount {
    /* Its value if the decimal mark is a point, and if it is a comma; absent if that cannot be. */
    struct pav_value with_point;
    struct pav_value with_comma;
    char unit[AMOUNT_LONGEST]; /* What follows the number. */
};

/* False if there is no reading at all. */
bool amount_parse(const char *text, size_t length, struct amount *amount);
/* As a program would write it, such as "1234.5W", to g_free; NULL if the mark does not fit. */
char *amount_spell_plainly(const struct amount *amount, char mark);
/* '.' or ',' if only that mark makes sense of it, or 0. */
char amount_evident_mark(const struct amount *amount);
/* Whether the mark makes a difference, as it does in 1,234. */
bool amount_is_ambiguous(const struct amount *amount);
/* Whether the text is one of the usual ways to say that there is no value, such as N/A. */
bool amount_is_missing(const char *text, size_t length);
