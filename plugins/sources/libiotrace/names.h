/* Numbers the few host or function names that a trace repeats in every record. One thread may add
 * names while others read those whose numbers it has handed to them. */
#pragma once

#include "record.h"

#include <glib.h>

enum { MAX_NAME_LENGTH = 255 };

struct names {
    char **texts;
    unsigned count;
    unsigned capacity;
    GHashTable *numbers;
    unsigned last; /* The previous answer, which is the likeliest next one. */
};

void names_init(struct names *names, unsigned capacity);
void names_clear(struct names *names);
/* The name's number, or -1 if it is too long or there are too many. */
int names_intern(struct names *names, struct piece name);
