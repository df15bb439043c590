#include "series.h"

#include "common/output/json.h"

#include <math.h>

enum { MAX_POINTS = 16384 };

struct series series_new(void)
{
    return (struct series){.points = g_array_new(FALSE, FALSE, sizeof(struct pav_point))};
}

void series_clear(struct series *series)
{
    g_clear_pointer(&series->points, g_array_unref);
}

static int compare_times(const void *one, const void *other)
{
    const struct pav_point *a = one;
    const struct pav_point *b = other;
    return (a->time > b->time) - (a->time < b->time);
}

static void keep_extremes(struct series *series)
{
    struct pav_point *points = &g_array_index(series->points, struct pav_point, 0);
    guint kept = 0;
    for (guint i = 0; i < series->points->len;) {
        int64_t stretch = points[i].time / series->resolution;
        guint low = i;
        guint high = i;
        for (; i < series->points->len && points[i].time / series->resolution == stretch; i++) {
            if (points[i].value < points[low].value || isnan(points[low].value))
                low = i;
            if (points[i].value > points[high].value || isnan(points[high].value))
                high = i;
        }
        points[kept++] = points[MIN(low, high)];
        if (low != high)
            points[kept++] = points[MAX(low, high)];
    }
    g_array_set_size(series->points, kept);
}

void series_add(struct series *series, int64_t time, double value)
{
    struct pav_point point = {time, value};
    g_array_append_val(series->points, point);
    if (series->points->len < MAX_POINTS)
        return;

    g_array_sort(series->points, compare_times);
    int64_t first = g_array_index(series->points, struct pav_point, 0).time;
    int64_t last = g_array_index(series->points, struct pav_point, MAX_POINTS - 1).time;
    series->resolution = MAX(series->resolution, 1);
    while (last / series->resolution - first / series->resolution >= MAX_POINTS / 4)
        series->resolution *= 2;
    keep_extremes(series);
}

void series_put(struct series *series, GString *data)
{
    g_array_sort(series->points, compare_times);
    json_put_key(data, "x");
    g_string_append_c(data, '[');
    for (guint i = 0; i < series->points->len; i++) {
        json_put_next(data);
        json_put_seconds(data, g_array_index(series->points, struct pav_point, i).time);
    }
    g_string_append(data, "],\"y\":[");
    for (guint i = 0; i < series->points->len; i++) {
        json_put_next(data);
        json_put_double(data, g_array_index(series->points, struct pav_point, i).value);
    }
    g_string_append_c(data, ']');
}
