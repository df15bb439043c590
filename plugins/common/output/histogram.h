/* The buckets of a `hist` row, and how people see them. */
#pragma once

#include "common/output/printout.h"

/* Borrows from its row. */
struct histogram {
    const char *bytes;
    uint32_t n_buckets;
    const char *unit;
};

/* It has no buckets if the row is NULL, or of another kind. */
struct histogram histogram_of(const struct pav_row *row);
struct pav_bucket histogram_bucket(const struct histogram *histogram, uint32_t index);
/* Its buckets for drawing: an empty one stands in each gap. An array of struct pav_bucket. */
GArray *histogram_without_gaps(const struct histogram *histogram);

/* Such as "[1 KiB, 2 KiB)", to g_free. */
char *histogram_label(const struct histogram *histogram, const struct pav_bucket *bucket);
/* Such as "[1, 2)=7 [2, 4)=1", to g_free; NULL if it has no buckets. */
char *histogram_join(const struct histogram *histogram);
/* A bar of blocks for a `share` of `width` columns, to g_free. Only 0 gives an empty one. */
char *histogram_bar(double share, size_t width);
/* Such as "12.5%" or "<0.1%", to g_free. */
char *histogram_share(double part, double whole);
/* A line for each bucket. To stay within `most_lines`, neighbours are merged. */
void histogram_put_bars(struct printout *printout, const struct histogram *histogram,
                        uint32_t most_lines);
