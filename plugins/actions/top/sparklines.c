#include "sparklines.h"

#include "common/output/histogram.h"

enum { MOST_CELLS = 24 };

static struct histogram histogram_at(const GPtrArray *findings, guint index)
{
    return histogram_of(((const struct pav_finding *)findings->pdata[index])->row);
}

static int compare_doubles(const void *one, const void *other)
{
    double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

/* The bounds of all buckets, in order and each once. */
static GArray *collect_bounds(const GPtrArray *findings)
{
    GArray *bounds = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint row = 0; row < findings->len; row++) {
        struct histogram histogram = histogram_at(findings, row);
        for (uint32_t i = 0; i < histogram.n_buckets; i++) {
            struct pav_bucket bucket = histogram_bucket(&histogram, i);
            g_array_append_vals(bounds, (double[]){bucket.from, bucket.to}, 2);
        }
    }
    g_array_sort(bounds, compare_doubles);
    guint count = 0;
    for (guint i = 0; i < bounds->len; i++)
        if (i == 0 || g_array_index(bounds, double, i) > g_array_index(bounds, double, count - 1))
            g_array_index(bounds, double, count++) = g_array_index(bounds, double, i);
    return g_array_set_size(bounds, count);
}

static char *draw(const struct histogram *histogram, GArray *bounds)
{
    static const char *const levels[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    guint n_spans = bounds->len - 1, spans_per_cell = (n_spans + MOST_CELLS - 1) / MOST_CELLS;
    double counts[MOST_CELLS] = {0}, most = 1;
    for (uint32_t i = 0; i < histogram->n_buckets; i++) {
        struct pav_bucket bucket = histogram_bucket(histogram, i);
        guint span = 0;
        g_array_binary_search(bounds, &bucket.from, compare_doubles, &span);
        double *count = &counts[MIN(span, n_spans - 1) / spans_per_cell];
        *count += (double)bucket.count;
        most = MAX(most, *count);
    }
    GString *text = g_string_new(NULL);
    for (guint cell = 0; cell * spans_per_cell < n_spans; cell++)
        g_string_append(text, levels[counts[cell] > 0 ? 1 + (int)(7 * counts[cell] / most) : 0]);
    return g_string_free(text, FALSE);
}

GPtrArray *sparklines_draw(const GPtrArray *findings, char **range)
{
    g_autoptr(GArray) bounds = collect_bounds(findings);
    if (bounds->len < 2)
        return NULL;
    struct pav_bucket whole = {g_array_index(bounds, double, 0),
                               g_array_index(bounds, double, bounds->len - 1)};
    struct histogram first = histogram_at(findings, 0);
    *range = histogram_label(&first, &whole);
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    for (guint row = 0; row < findings->len; row++) {
        struct histogram histogram = histogram_at(findings, row);
        g_ptr_array_add(cells, draw(&histogram, bounds));
    }
    return cells;
}
