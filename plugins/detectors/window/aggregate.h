/* What one window has gathered of one series, and the functions of that. */
#pragma once

#include "quantiles.h"

#include <pavcore/helpers.h>

enum statistic { RATE, COUNT, SUM, MEAN, MINIMUM, MAXIMUM, PERCENTILE };

struct function {
    enum statistic statistic;
    double percent;
};

/* May start out zeroed. */
struct aggregate {
    uint64_t count;
    long double sum; /* Holds 64-bit integers exactly. */
    long double least;
    long double greatest;
    bool has_floats;
    struct quantiles quantiles;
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
/* Absent if there is none. `length` is the window's, in nanoseconds. */
struct pav_value aggregate_result(struct aggregate *aggregate, const struct function *function,
                                  int64_t length);
void aggregate_clear(struct aggregate *aggregate);
