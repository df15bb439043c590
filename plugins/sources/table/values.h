/* Decides what the text of a cell stands for, in the light of the rest of its column. */
#pragma once

#include "records.h"

/* What becomes of 1.200 in a file that does not show its decimal mark. */
enum doubt {
    DOUBT_NONE,   /* It is a fraction. */
    DOUBT_SLIGHT, /* Likewise, with a warning: spreadsheets of all countries write tabs. */
    DOUBT_STRONG  /* It is refused: semicolons go with decimal commas. */
};

/* How one file writes its numbers. */
struct notation {
    char decimal_mark; /* 0 if not known. */
    bool fixed;        /* By the user, so no column may differ. */
    bool json;         /* Text is text, unless the pipeline uses it and it spells a number. */
    enum doubt doubt;
};

enum value_status {
    VALUE_READ,
    VALUE_NOT_A_NUMBER, /* It is text, in a column of numbers. */
    VALUE_DOUBTFUL,     /* It was read as a fraction, but may be a whole number. */
    VALUE_AMBIGUOUS     /* It is text, until the decimal mark is known. */
};

/* Learns from the columns' samples which hold numbers, in what notation and unit. */
void values_learn(struct columns *columns, struct notation *notation);
/* The column's decimal mark, or 0 if that is not known. */
char notation_mark(const struct notation *notation, const struct column *column);
/* Text in `value` borrows from the entry. */
enum value_status value_read(const struct entry *entry, const struct notation *notation,
                             struct pav_value *value);
