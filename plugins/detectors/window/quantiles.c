#include "quantiles.h"

#include <math.h>
#include <string.h>

/* A bucket is the leading bits of a double: sign, exponent and BUCKET_BITS of the mantissa. */
enum {
    MOST_EXACT = 256,
    BUCKET_BITS = 7,
    BUCKETS = 1 << BUCKET_BITS,
    IGNORED_BITS = DBL_MANT_DIG - 1 - BUCKET_BITS
};

#define SIGN_BIT (UINT64_C(1) << 63)

struct octave {
    uint32_t number;
    uint64_t *counts;
};

/* Buckets sort as their values do. */
static uint32_t bucket_of(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (bits & SIGN_BIT ? ~bits : bits | SIGN_BIT) >> IGNORED_BITS;
}

static double middle_of(uint32_t bucket)
{
    uint64_t bits = (uint64_t)bucket << IGNORED_BITS | UINT64_C(1) << (IGNORED_BITS - 1);
    bits = bits & SIGN_BIT ? bits & ~SIGN_BIT : ~bits;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return isnormal(value) ? value : 0;
}

static struct octave *octave_at(const struct quantiles *quantiles, guint index)
{
    return &g_array_index(quantiles->octaves, struct octave, index);
}

static guint find_octave(struct quantiles *quantiles, uint32_t number)
{
    guint low = 0;
    for (guint high = quantiles->octaves->len; low < high;) {
        guint middle = (low + high) / 2;
        if (octave_at(quantiles, middle)->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == quantiles->octaves->len || octave_at(quantiles, low)->number != number) {
        struct octave octave = {number, g_new0(uint64_t, BUCKETS)};
        g_array_insert_val(quantiles->octaves, low, octave);
    }
    return low;
}

static void count_value(struct quantiles *quantiles, double value)
{
    uint32_t bucket = bucket_of(value);
    if (quantiles->octaves->len == 0 ||
        octave_at(quantiles, quantiles->latest)->number != bucket / BUCKETS)
        quantiles->latest = find_octave(quantiles, bucket / BUCKETS);
    octave_at(quantiles, quantiles->latest)->counts[bucket % BUCKETS]++;
}

static void octave_clear(void *octave)
{
    g_free(((struct octave *)octave)->counts);
}

static void start_histogram(struct quantiles *quantiles)
{
    g_autoptr(GArray) exact = g_steal_pointer(&quantiles->exact);
    quantiles->octaves = g_array_new(FALSE, FALSE, sizeof(struct octave));
    g_array_set_clear_func(quantiles->octaves, octave_clear);
    for (guint i = 0; i < exact->len; i++)
        count_value(quantiles, g_array_index(exact, double, i));
}

void quantiles_add(struct quantiles *quantiles, double value)
{
    if (quantiles->count == 0)
        quantiles->exact = g_array_new(FALSE, FALSE, sizeof value);
    if (quantiles->count++ == MOST_EXACT)
        start_histogram(quantiles);
    if (quantiles->exact)
        g_array_append_val(quantiles->exact, value);
    else
        count_value(quantiles, value);
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantiles_get(struct quantiles *quantiles, double percent)
{
    /* 99.9% of 1000 is 999, although the product comes out a little above. */
    double place = ceil(percent / 100 * (double)quantiles->count * (1 - 4 * DBL_EPSILON));
    uint64_t rank = (uint64_t)MAX(place, 1);
    if (quantiles->exact) {
        g_array_sort(quantiles->exact, compare_values);
        return g_array_index(quantiles->exact, double, rank - 1);
    }
    for (uint64_t at = 0, seen = 0;; at++) {
        const struct octave *octave = octave_at(quantiles, at / BUCKETS);
        seen += octave->counts[at % BUCKETS];
        if (seen >= rank)
            return middle_of(octave->number * BUCKETS + at % BUCKETS);
    }
}

void quantiles_clear(struct quantiles *quantiles)
{
    g_clear_pointer(&quantiles->exact, g_array_unref);
    g_clear_pointer(&quantiles->octaves, g_array_unref);
    *quantiles = (struct quantiles){0};
}
