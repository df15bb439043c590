#include "common/output/histogram.h"

#include <inttypes.h>
#include <stdio.h>

struct histogram histogram_of(const struct pav_row *row)
{
    int32_t index = row && row->event->window ? pav_event_role(row->event, PAV_ROLE_BUCKETS) : -1;
    if (index < 0 || row->values[index].kind != PAV_BYTES)
        return (struct histogram){0};
    const struct pav_value *value = &row->values[index];
    return (struct histogram){value->as.text, value->length / sizeof(struct pav_bucket),
                              row->event->fields[index]->unit};
}

struct pav_bucket histogram_bucket(const struct histogram *histogram, uint32_t index)
{
    struct pav_bucket bucket;
    memcpy(&bucket, histogram->bytes + index * sizeof bucket, sizeof bucket);
    return bucket;
}

GArray *histogram_without_gaps(const struct histogram *histogram)
{
    GArray *buckets = g_array_new(FALSE, FALSE, sizeof(struct pav_bucket));
    for (uint32_t i = 0; i < histogram->n_buckets; i++) {
        struct pav_bucket bucket = histogram_bucket(histogram, i);
        struct pav_bucket gap = {histogram_bucket(histogram, i > 0 ? i - 1 : 0).to, bucket.from};
        if (gap.from < gap.to)
            g_array_append_val(buckets, gap);
        g_array_append_val(buckets, bucket);
    }
    return buckets;
}

char *histogram_label(const struct histogram *histogram, const struct pav_bucket *bucket)
{
    struct pav_value bounds[] = {pav_float(bucket->from), pav_float(bucket->to)};
    g_autofree char *from = printout_format_value(&bounds[0], histogram->unit, 0);
    g_autofree char *to = printout_format_value(&bounds[1], histogram->unit, 0);
    return g_strdup_printf("[%s, %s)", from, to);
}

char *histogram_join(const struct histogram *histogram)
{
    if (histogram->n_buckets == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < histogram->n_buckets; i++) {
        struct pav_bucket bucket = histogram_bucket(histogram, i);
        g_autofree char *label = histogram_label(histogram, &bucket);
        if (bucket.count > 0)
            g_string_append_printf(text, "%s%s=%" PRIu64, text->len ? " " : "", label,
                                   bucket.count);
    }
    return g_string_free(text, FALSE);
}

char *histogram_bar(double share, size_t width)
{
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t eighths = share > 0 ? MAX((size_t)(MIN(share, 1) * (double)(8 * width) + 0.5), 1) : 0;
    GString *bar = g_string_new(NULL);
    for (size_t i = 0; i < eighths / 8; i++)
        g_string_append(bar, "█");
    return g_string_free(g_string_append(bar, parts[eighths % 8]), FALSE);
}

char *histogram_share(double part, double whole)
{
    double percent = whole > 0 ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.05 ? g_strdup("<0.1%") : g_strdup_printf("%.1f%%", percent);
}

static void merge_neighbours(GArray *array, guint most)
{
    struct pav_bucket *buckets = &g_array_index(array, struct pav_bucket, 0);
    guint step = (array->len - 1) / most + 1;
    for (guint i = 0; i < array->len; i++) {
        struct pav_bucket *merged = &buckets[i / step];
        if (i % step == 0)
            *merged = buckets[i];
        else
            *merged =
                (struct pav_bucket){merged->from, buckets[i].to, merged->count + buckets[i].count};
    }
    g_array_set_size(array, (array->len - 1) / step + 1);
}

void histogram_put_bars(struct printout *printout, const struct histogram *histogram,
                        uint32_t most_lines)
{
    enum { WIDEST_BAR = 40, NARROWEST_BAR = 5 };
    if (histogram->n_buckets == 0)
        return;
    g_autoptr(GArray) array = histogram_without_gaps(histogram);
    merge_neighbours(array, most_lines);
    const struct pav_bucket *buckets = &g_array_index(array, struct pav_bucket, 0);
    uint64_t most = 1, total = 0;
    int label_width = 0;
    for (guint i = 0; i < array->len; i++) {
        g_autofree char *label = histogram_label(histogram, &buckets[i]);
        label_width = MAX(label_width, (int)printout_text_width(label));
        most = MAX(most, buckets[i].count);
        total += buckets[i].count;
    }
    int count_width = snprintf(NULL, 0, "%" PRIu64, most);
    int room = (int)printout->width - label_width - count_width - (int)strlen("      100.0%  ");
    int bar_width = printout->width ? CLAMP(room, NARROWEST_BAR, WIDEST_BAR) : WIDEST_BAR;

    for (guint i = 0; i < array->len; i++) {
        double count = (double)buckets[i].count;
        g_autofree char *label = histogram_label(histogram, &buckets[i]);
        printout_printf(printout, STYLE_PLAIN, "  %s%*s  %*" PRIu64, label,
                        label_width - (int)printout_text_width(label), "", count_width,
                        buckets[i].count);
        if (count > 0) {
            g_autofree char *bar = histogram_bar(count / (double)most, bar_width);
            g_autofree char *share = histogram_share(count, (double)total);
            printout_printf(printout, STYLE_FAINT, "  %6s  ", share);
            printout_put(printout, STYLE_INFO, bar);
        }
        printout_end_line(printout);
    }
}
