/* Tells whether a series is noise: whether, slow drift aside, each value is independent of those
 * just before it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "level.h"

#define NOISE_LAGS 8

struct noise_test {
    struct level drift;
    double bias;              /* The mean of the scores. */
    float latest[NOISE_LAGS]; /* Scores, from -1 to 1. */
    double products[NOISE_LAGS];
    double squares;
    uint64_t seen, n_counted;
    bool is_noise;
};

/* A value that does not `count` is only context for the next. */
void noise_test_add(struct noise_test *test, double value, bool counts);
