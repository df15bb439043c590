#include "quantiles.h"

#include <math.h>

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

static void count_value(struct quantiles *quantiles, double value, uint64_t count)
{
    uint32_t bucket = bucket_of(value);
    guint index = find_octave(quantiles, bucket / BUCKETS);
    struct octave *octave = octave_at(quantiles, index);
    octave->counts[bucket % BUCKETS] += count;
    quantiles->recent[octave->number % RECENT_OCTAVES] = *octave;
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
    quantiles->recent = g_new0(struct octave, RECENT_OCTAVES);
    for (guint i = 0; exact && i < exact->len; i++)
        count_value(quantiles, g_array_index(exact, double, i), 1);
}

void quantiles_add_any(struct quantiles *quantiles, double value)
{
    if (quantiles->count == 0)
        quantiles->exact = g_array_new(FALSE, FALSE, sizeof value);
    if (quantiles->count++ == EXACT_VALUES && quantiles->exact)
        start_histogram(quantiles);
    if (quantiles->exact)
        g_array_append_val(quantiles->exact, value);
    else
        count_value(quantiles, value, 1);
}

void quantiles_add_many(struct quantiles *quantiles, double value, uint64_t count)
{
    for (; count > 0 && !quantiles->octaves; count--)
        quantiles_add_any(quantiles, value);
    if (count > 0)
        count_value(quantiles, value, count);
    quantiles->count += count;
}

void quantiles_visit(const struct quantiles *quantiles,
                     void (*visit)(void *context, double value, uint64_t count), void *context)
{
    for (guint i = 0; quantiles->exact && i < quantiles->exact->len; i++)
        visit(context, g_array_index(quantiles->exact, double, i), 1);
    for (guint i = 0; quantiles->octaves && i < quantiles->octaves->len * BUCKETS; i++) {
        const struct octave *octave = octave_at(quantiles, i / BUCKETS);
        if (octave->counts[i % BUCKETS] > 0)
            visit(context, middle_of(octave->number * BUCKETS + i % BUCKETS),
                  octave->counts[i % BUCKETS]);
    }
}

void quantiles_merge(struct quantiles *into, const struct quantiles *from)
{
    for (guint i = 0; from->exact && i < from->exact->len; i++)
        quantiles_add(into, g_array_index(from->exact, double, i));
    if (!from->octaves)
        return;
    if (!into->octaves)
        start_histogram(into);
    into->count += from->count;
    for (guint i = 0; i < from->octaves->len; i++) {
        const struct octave *octave = octave_at(from, i);
        guint index = find_octave(into, octave->number);
        uint64_t *counts = octave_at(into, index)->counts;
        for (size_t bucket = 0; bucket < BUCKETS; bucket++)
            counts[bucket] += octave->counts[bucket];
    }
}

size_t quantiles_weight(const struct quantiles *quantiles)
{
    enum { ARRAY = 80 };
    if (quantiles->octaves)
        return ARRAY + RECENT_OCTAVES * sizeof(struct octave) +
               quantiles->octaves->len * (BUCKETS + 4) * sizeof(uint64_t);
    return ARRAY + quantiles->count * 2 * sizeof(double);
}

int compare_doubles(const void *left, const void *right)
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
        g_array_sort(quantiles->exact, compare_doubles);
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
    g_free(quantiles->recent);
    *quantiles = (struct quantiles){0};
}
