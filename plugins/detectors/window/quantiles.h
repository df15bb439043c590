/* Percentiles of any number of values in bounded memory: exact for a few, else within 0.4%. */
#pragma once

#include <float.h>
#include <glib.h>
#include <pavcore/plugin.h>
#include <stdint.h>
#include <string.h>

/* A bucket is the leading bits of a double: sign, exponent and BUCKET_BITS of the mantissa. */
enum {
    EXACT_VALUES = 256,
    BUCKET_BITS = 7,
    BUCKETS = 1 << BUCKET_BITS,
    IGNORED_BITS = DBL_MANT_DIG - 1 - BUCKET_BITS,
    RECENT_OCTAVES = 16
};

#define SIGN_BIT (UINT64_C(1) << 63)

/* The buckets of one power of two. */
struct octave {
    uint32_t number;
    uint64_t *counts;
};

/* May start out zeroed. */
struct quantiles {
    uint64_t count;
    GArray *exact;         /* The values, while they are few; */
    GArray *octaves;       /* then those that occur, in order, */
    struct octave *recent; /* and copies of some, by the low bits of their numbers. */
};

/* Buckets sort as their values do. */
static inline uint32_t bucket_of(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (bits & SIGN_BIT ? ~bits : bits | SIGN_BIT) >> IGNORED_BITS;
}

/* Use quantiles_add. */
void quantiles_add_any(struct quantiles *quantiles, double value);

/* `value` has to be finite. */
static inline void quantiles_add(struct quantiles *quantiles, double value)
{
    uint32_t bucket = bucket_of(value), number = bucket / BUCKETS;
    /* No finite value is in octave 0, which an unused copy has. */
    if (G_LIKELY(quantiles->recent &&
                 quantiles->recent[number % RECENT_OCTAVES].number == number)) {
        quantiles->recent[number % RECENT_OCTAVES].counts[bucket % BUCKETS]++;
        quantiles->count++;
    } else {
        quantiles_add_any(quantiles, value);
    }
}

void quantiles_add_many(struct quantiles *quantiles, double value, uint64_t count);
/* The least value that `percent` of all do not exceed. There has to be one. */
double quantiles_get(struct quantiles *quantiles, double percent);
/* Visits the values, or one from the middle of each bucket for all that are in it. */
void quantiles_visit(const struct quantiles *quantiles,
                     void (*visit)(void *context, double value, uint64_t count), void *context);
void quantiles_merge(struct quantiles *into, const struct quantiles *from);
/* About how many bytes it holds. */
size_t quantiles_weight(const struct quantiles *quantiles);
void quantiles_clear(struct quantiles *quantiles);

/* For qsort. */
int compare_doubles(const void *left, const void *right);
