#include "histogram.h"

#include <math.h>

static struct pav_bucket *bucket_at(const struct histogram *histogram, guint index)
{
    return &g_array_index(histogram->buckets, struct pav_bucket, index);
}

static struct pav_bucket bucket_around(double value)
{
    if (value == 0)
        return (struct pav_bucket){0, DBL_TRUE_MIN};
    int exponent;
    double fraction = frexp(value, &exponent);
    double outer = MIN(ldexp(1, exponent - (fraction == -0.5)), DBL_MAX);
    double inner = ldexp(0.5, exponent - (fraction == -0.5));
    return value > 0 ? (struct pav_bucket){inner, outer} : (struct pav_bucket){-outer, -inner};
}

static guint find_bucket(struct histogram *histogram, double value)
{
    guint low = 0;
    for (guint high = histogram->buckets->len; low < high;) {
        guint middle = (low + high) / 2;
        if (bucket_at(histogram, middle)->from <= value)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && MIN(value, nextafter(DBL_MAX, 0)) < bucket_at(histogram, low - 1)->to)
        return low - 1;
    struct pav_bucket bucket = bucket_around(value);
    g_array_insert_val(histogram->buckets, low, bucket);
    return low;
}

void histogram_add(struct histogram *histogram, double value, uint64_t count)
{
    if (!histogram->buckets)
        histogram->buckets = g_array_new(FALSE, FALSE, sizeof(struct pav_bucket));
    guint index = find_bucket(histogram, value);
    bucket_at(histogram, index)->count += count;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (guint i = 0; from->buckets && i < from->buckets->len; i++)
        histogram_add(into, bucket_at(from, i)->from, bucket_at(from, i)->count);
}

struct pav_value histogram_get(struct histogram *histogram)
{
    /* The bucket of 0 reaches up to 1, or to the first fraction. */
    guint count = histogram->buckets->len;
    for (guint i = 0; i < count; i++)
        if (bucket_at(histogram, i)->from == 0)
            bucket_at(histogram, i)->to =
                MIN(i + 1 < count ? bucket_at(histogram, i + 1)->from : 1, 1);
    return (struct pav_value){
        PAV_BYTES, count * sizeof(struct pav_bucket), {.text = histogram->buckets->data}};
}

size_t histogram_weight(const struct histogram *histogram)
{
    enum { ARRAY = 80 };
    return histogram->buckets ? ARRAY + histogram->buckets->len * 2 * sizeof(struct pav_bucket) : 0;
}

void histogram_clear(struct histogram *histogram)
{
    g_clear_pointer(&histogram->buckets, g_array_unref);
}
