/* Binary segmentation of the logarithms, since noise and slowdowns are proportional. Each possible
 * cut is a t test between its two sides. */
#include "shift.h"

#include <math.h>

/* With fewer degrees of freedom than this, the usual noise makes up the difference. */
enum { ENOUGH_FREEDOM = 12, OUTLIER_DEVIATIONS = 5 };

struct series {
    const struct shift_settings *settings;
    double *sums, *squares; /* Of the values before each index. */
    GArray *cuts;
};

static int compare_numbers(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* One slow run between normal ones is no shift, and should not hide one by passing for noise. */
static void flatten_outliers(double *values, guint count)
{
    const double median_step_per_deviation = 0.954;
    if (count < 3)
        return;
    g_autofree double *steps = g_new(double, count - 1);
    for (guint i = 1; i < count; i++)
        steps[i - 1] = fabs(values[i] - values[i - 1]);
    qsort(steps, count - 1, sizeof *steps, compare_numbers);
    double reach = OUTLIER_DEVIATIONS * steps[(count - 2) / 2] / median_step_per_deviation;
    /* So is a first run with cold caches. */
    if (values[0] > fmax(values[1], values[2]) + reach)
        values[0] = fmax(values[1], values[2]);
    for (guint i = 1; i + 1 < count; i++) {
        double low = fmin(values[i - 1], values[i + 1]), high = fmax(values[i - 1], values[i + 1]);
        if (values[i] > high + reach || values[i] < low - reach)
            values[i] = (low + high) / 2;
    }
}

static double mean(const struct series *series, guint from, guint to)
{
    return (series->sums[to] - series->sums[from]) / (to - from);
}

static double scatter(const struct series *series, guint from, guint to)
{
    return fmax(0, series->squares[to] - series->squares[from] -
                       (to - from) * pow(mean(series, from, to), 2));
}

static double freedom(guint from, guint to)
{
    return MAX(to - from - 2, ENOUGH_FREEDOM);
}

static double deviation(const struct series *series, guint from, guint cut, guint to)
{
    double assumed = (freedom(from, to) - (to - from - 2)) * pow(series->settings->usual_noise, 2);
    return sqrt((scatter(series, from, cut) + scatter(series, cut, to) + assumed) /
                freedom(from, to));
}

/* One tail of Student's t, by Wallace's normal approximation. */
static double tail(double t, double degrees)
{
    double z = (8 * degrees + 1) / (8 * degrees + 3) * sqrt(degrees * log1p(t * t / degrees));
    return erfc(z / M_SQRT2) / 2;
}

static gboolean is_shift(const struct series *series, guint from, guint cut, guint to)
{
    double before = cut - from, after = to - cut;
    double step = fabs(mean(series, cut, to) - mean(series, from, cut));
    double t =
        step / fmax(deviation(series, from, cut, to) * sqrt(1 / before + 1 / after), DBL_EPSILON);
    /* The cuts share the allowance for false alarms. Those near an end have the least evidence, so
     * they get most of it, above all the one before the latest run. */
    double share = 0.8 / (after * (after + 1)) + 0.2 / (before * (before + 1));
    return step >= log(series->settings->least_ratio) &&
           tail(t, freedom(from, to)) < series->settings->false_alarms * share;
}

static void segment(struct series *series, guint from, guint to)
{
    guint best = 0;
    double least_scatter = INFINITY;
    for (guint cut = from + 1; cut < to; cut++) {
        double left = scatter(series, from, cut) + scatter(series, cut, to);
        if (left < least_scatter) {
            least_scatter = left;
            best = cut;
        }
    }
    if (best == 0 || !is_shift(series, from, best, to))
        return;
    segment(series, from, best);
    g_array_append_val(series->cuts, best);
    segment(series, best, to);
}

void shift_find(const double *durations, guint count, const struct shift_settings *settings,
                GArray *shifts)
{
    g_autofree double *values = g_new0(double, count + 1);
    for (guint i = 0; i < count; i++)
        values[i] = log(fmax(durations[i], 1));
    flatten_outliers(values, count);

    g_autofree double *sums = g_new0(double, count + 1), *squares = g_new0(double, count + 1);
    for (guint i = 0; i < count; i++) {
        sums[i + 1] = sums[i] + (values[i] - values[0]);
        squares[i + 1] = squares[i] + pow(values[i] - values[0], 2);
    }
    g_autoptr(GArray) cuts = g_array_new(FALSE, TRUE, sizeof(guint));
    struct series series = {settings, sums, squares, g_array_set_size(cuts, 1)};
    segment(&series, 0, count);
    g_array_append_val(cuts, count);

    const guint *edges = (const guint *)cuts->data;
    double least_step = log(settings->least_ratio);
    for (guint i = 1; i + 1 < cuts->len; i++) {
        double before = mean(&series, edges[i - 1], edges[i]),
               after = mean(&series, edges[i], edges[i + 1]);
        double now = mean(&series, edges[cuts->len - 2], count);
        if (fmin(after, now) - before < least_step)
            continue; /* It got faster, or has been mended since. */
        struct shift shift = {.first = edges[i],
                              .from = edges[i - 1],
                              .to = edges[i + 1],
                              .before = exp(values[0] + before),
                              .after = exp(values[0] + after),
                              .noise = deviation(&series, edges[i - 1], edges[i], edges[i + 1])};
        g_array_append_val(shifts, shift);
    }
}
