/* Through which callers a function's extra work comes. */
#pragma once

#include "graph.h"

struct ancestor {
    double part;       /* Of the function's extra work. */
    unsigned distance; /* In calls. */
};

struct ancestry;

struct ancestry *ancestry_new(const struct graph *graph);
void ancestry_free(struct ancestry *ancestry);

/* Zeros if none of the work comes that way. */
struct ancestor ancestry_find(struct ancestry *ancestry, uint32_t function, uint32_t caller);
guint ancestry_count(struct ancestry *ancestry, uint32_t function);
/* How much more the calls of a function cost in the bad run. */
double ancestry_extra(const struct ancestry *ancestry, uint32_t function);
/* A new array by routine: the calls to it from a function, in either direction; or `limit`. */
unsigned *ancestry_distances(const struct ancestry *ancestry, uint32_t function, unsigned limit);
