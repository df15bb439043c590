/* Counts values in buckets that each span a power of two. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

/* May start out zeroed. */
struct histogram {
    GArray *buckets; /* struct pav_bucket: those that have values, in order. */
};

/* `value` has to be finite. */
void histogram_add(struct histogram *histogram, double value, uint64_t count);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* The buckets as bytes, which last until it changes. There has to be one. */
struct pav_value histogram_get(struct histogram *histogram);
/* About how many bytes it holds. */
size_t histogram_weight(const struct histogram *histogram);
void histogram_clear(struct histogram *histogram);
