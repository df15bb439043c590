/* Percentiles of any number of values in bounded memory: exact for a few, else within 0.4%. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* May start out zeroed. */
struct quantiles {
    uint64_t count;
    GArray *exact;   /* The values, while they are few; */
    GArray *octaves; /* then a histogram for each power of two that occurs, in order. */
    guint latest;    /* The octave of the last value. */
};

/* `value` has to be finite. */
void quantiles_add(struct quantiles *quantiles, double value);
/* The least value that `percent` of all do not exceed. There has to be one. */
double quantiles_get(struct quantiles *quantiles, double percent);
void quantiles_clear(struct quantiles *quantiles);
