/* What one window has gathered of one series, and the functions of that. */
#pragma once

#include "histogram.h"

#include <pavcore/helpers.h>

enum statistic { RATE, COUNT, SUM, MEAN, MINIMUM, MAXIMUM, PERCENTILE, HISTOGRAM };

struct function {
    enum statistic statistic;
    double percent;
};

/* Exact while the values are integers. A long double holds 64-bit ones exactly too, but is slow. */
union number {
    __extension__ __int128 whole;
    long double real;
};

/* May start out zeroed. */
struct aggregate {
    union number sum, least, greatest;
    uint64_t count;
    struct distribution *distribution; /* For percentiles and histograms. */
    bool has_floats;                   /* The numbers are real. */
};

/* False if there is no function of that name. */
bool function_parse(const char *name, struct function *function);

static inline bool function_needs_values(const struct function *function)
{
    return function->statistic != RATE && function->statistic != COUNT;
}

/* Whether it adds up, so that an empty window gives 0, and part of a window too little. */
static inline bool function_is_total(const struct function *function)
{
    return function->statistic <= SUM;
}

/* Takes a finite number. Says whether it is the one that best stands for the window so far: the
 * least for `min`, else the greatest. */
bool aggregate_add(struct aggregate *aggregate, const struct function *function,
                   const struct pav_value *value);
/* Takes `count` numbers that are like `value`. `sum` is NULL if they are all equal to it. */
void aggregate_add_repeats(struct aggregate *aggregate, const struct function *function,
                           const struct pav_value *value, uint64_t count, const int64_t *sum);
void aggregate_merge(struct aggregate *into, const struct aggregate *from);
/* Absent if there is none. Of a histogram, the count. `length` is the window's, in nanoseconds. */
struct pav_value aggregate_result(struct aggregate *aggregate, const struct function *function,
                                  int64_t length);
/* Of a histogram that has values. Fills in `buckets`, which start out empty, and borrows them. */
struct pav_value aggregate_buckets(struct aggregate *aggregate, struct histogram *buckets);
/* How much it matters, beside the other keys' aggregates. */
double aggregate_importance(const struct aggregate *aggregate, const struct function *function);
/* About how many bytes it holds, beyond its own. */
size_t aggregate_weight(const struct aggregate *aggregate);
void aggregate_clear(struct aggregate *aggregate);
