/* Decides what the text of a cell stands for, in the light of the rest of its column. */
#pragma once

#include "records.h"

/* How one file writes its numbers. */
struct notation {
    char decimal_mark; /* 0 if not known. */
    bool fixed;        /* By the user, so no column may differ. */
    bool json;         /* Text is text, unless the pipeline uses it and it spells a number. */
    bool continental;  /* 1.234 may well be a whole number. */
};

enum value_status {
    VALUE_READ,
    VALUE_NOT_A_NUMBER, /* It is text, in a column of numbers. */
    VALUE_AMBIGUOUS     /* It is text, until the decimal mark is known. */
};

/* Learns from the columns' samples which hold numbers, in what notation and unit. */
void values_learn(struct columns *columns, struct notation *notation);
/* Text in `value` borrows from the entry. */
enum value_status value_read(const struct entry *entry, const struct notation *notation,
                             struct pav_value *value);
