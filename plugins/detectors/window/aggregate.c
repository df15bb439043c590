#include "aggregate.h"

#include "quantiles.h"

#include <math.h>

struct distribution {
    struct quantiles quantiles;
    /* It has only the values below DBL_MIN. The others are read off `quantiles`,
     * whose buckets hold the same edges for them. */
    struct histogram histogram;
};

bool function_parse(const char *name, struct function *function)
{
    static const struct {
        const char *name;
        struct function function;
    } named[] = {
        {"rate", {RATE}},      {"count", {COUNT}}, {"sum", {SUM}},     {"mean", {MEAN}},
        {"avg", {MEAN}},       {"min", {MINIMUM}}, {"max", {MAXIMUM}}, {"median", {PERCENTILE, 50}},
        {"hist", {HISTOGRAM}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        if (g_ascii_strcasecmp(name, named[i].name) == 0) {
            *function = named[i].function;
            return true;
        }
    }
    if (g_ascii_tolower(name[0]) != 'p' || !g_ascii_isdigit(name[1]))
        return false;
    char *end = NULL;
    *function = (struct function){PERCENTILE, g_ascii_strtod(name + 1, &end)};
    return !*end && function->percent <= 100;
}

static long double real(const struct aggregate *aggregate, union number number)
{
    return aggregate->has_floats ? number.real : (long double)number.whole;
}

static void make_real(struct aggregate *aggregate)
{
    aggregate->sum.real = real(aggregate, aggregate->sum);
    aggregate->least.real = real(aggregate, aggregate->least);
    aggregate->greatest.real = real(aggregate, aggregate->greatest);
    aggregate->has_floats = true;
}

enum { NEW_LEAST = 1, NEW_GREATEST = 2 };

/* Adds the numbers of `from`, which are whole or real as those of `into` are. Returns which of the
 * extremes it replaced. */
static inline unsigned combine(struct aggregate *into, const struct aggregate *from)
{
    bool is_real = into->has_floats;
    bool is_least = into->count == 0 || (is_real ? from->least.real < into->least.real
                                                 : from->least.whole < into->least.whole);
    bool is_greatest = into->count == 0 || (is_real ? from->greatest.real > into->greatest.real
                                                    : from->greatest.whole > into->greatest.whole);
    if (G_UNLIKELY(is_least))
        into->least = from->least;
    if (G_UNLIKELY(is_greatest))
        into->greatest = from->greatest;
    if (is_real)
        into->sum.real += from->sum.real;
    else
        into->sum.whole += from->sum.whole;
    into->count += from->count;
    return is_least * NEW_LEAST | is_greatest * NEW_GREATEST;
}

static struct distribution *distribution_of(struct aggregate *aggregate)
{
    if (!aggregate->distribution)
        aggregate->distribution = g_new0(struct distribution, 1);
    return aggregate->distribution;
}

__attribute__((noinline)) static bool
add_any(struct aggregate *aggregate, const struct function *function, const struct pav_value *value)
{
    unsigned news;
    if (value->kind != PAV_FLOAT && !aggregate->has_floats) {
        union number number = {.whole = value->as.i};
        if (value->kind == PAV_UINT)
            number.whole = value->as.u;
        news = combine(aggregate, &(struct aggregate){number, number, number, 1});
    } else {
        union number number = {.real = value->kind == PAV_FLOAT  ? value->as.f
                                       : value->kind == PAV_UINT ? (long double)value->as.u
                                                                 : (long double)value->as.i};
        if (!aggregate->has_floats)
            make_real(aggregate);
        news = combine(aggregate, &(struct aggregate){number, number, number, 1});
    }
    if (function->statistic >= PERCENTILE)
        quantiles_add(&distribution_of(aggregate)->quantiles, pav_to_double(value));
    if (function->statistic == HISTOGRAM && pav_to_double(value) < DBL_MIN)
        histogram_add(&aggregate->distribution->histogram, pav_to_double(value), 1);
    return news & (function->statistic == MINIMUM ? NEW_LEAST : NEW_GREATEST);
}

bool aggregate_add(struct aggregate *aggregate, const struct function *function,
                   const struct pav_value *value)
{
    /* Nearly all values are positive integers that are no new extremes. */
    int64_t number = value->as.i;
    if (G_UNLIKELY(value->kind == PAV_FLOAT || number <= 0 || aggregate->has_floats ||
                   number < aggregate->least.whole || number > aggregate->greatest.whole))
        return add_any(aggregate, function, value);
    aggregate->sum.whole += number;
    aggregate->count++;
    if (aggregate->distribution)
        quantiles_add(&aggregate->distribution->quantiles, (double)number);
    return false;
}

void aggregate_add_repeats(struct aggregate *aggregate, const struct function *function,
                           const struct pav_value *value, uint64_t count, const int64_t *sum)
{
    struct aggregate repeats = {0};
    add_any(&repeats, &(struct function){SUM}, value);
    if (repeats.has_floats)
        repeats.sum.real *= count;
    else
        repeats.sum.whole = sum ? *sum : repeats.sum.whole * count;
    repeats.count = count;
    aggregate_merge(aggregate, &repeats);
    if (function->statistic >= PERCENTILE)
        quantiles_add_many(&distribution_of(aggregate)->quantiles, pav_to_double(value), count);
    if (function->statistic == HISTOGRAM && pav_to_double(value) < DBL_MIN)
        histogram_add(&aggregate->distribution->histogram, pav_to_double(value), count);
}

void aggregate_merge(struct aggregate *into, const struct aggregate *from)
{
    if (from->count == 0)
        return;
    struct aggregate added = *from;
    if (into->has_floats != added.has_floats)
        make_real(into->has_floats ? &added : into);
    combine(into, &added);
    if (from->distribution) {
        quantiles_merge(&distribution_of(into)->quantiles, &from->distribution->quantiles);
        histogram_merge(&into->distribution->histogram, &from->distribution->histogram);
    }
}

/* Integers give an integer. Cutting off the fraction suits the middle of a narrow bucket too. */
static struct pav_value narrow(const struct aggregate *aggregate, long double number)
{
    if (aggregate->has_floats || number < INT64_MIN || number > UINT64_MAX)
        return pav_float((double)number);
    return number > INT64_MAX ? pav_uint((uint64_t)number) : pav_int((int64_t)number);
}

struct pav_value aggregate_result(struct aggregate *aggregate, const struct function *function,
                                  int64_t length)
{
    if (aggregate->count == 0 && !function_is_total(function))
        return pav_none();
    long double sum = real(aggregate, aggregate->sum), least = real(aggregate, aggregate->least);
    long double greatest = real(aggregate, aggregate->greatest);
    switch (function->statistic) {
    case RATE:
        return pav_float((double)aggregate->count * PAV_SECOND / (double)length);
    case COUNT:
    case HISTOGRAM:
        return pav_uint(aggregate->count);
    case SUM:
        return narrow(aggregate, sum);
    case MEAN:
        return pav_float((double)(sum / aggregate->count));
    case MINIMUM:
        return narrow(aggregate, least);
    case MAXIMUM:
        return narrow(aggregate, greatest);
    default: {
        long double estimate =
            quantiles_get(&aggregate->distribution->quantiles, function->percent);
        return narrow(aggregate, CLAMP(estimate, least, greatest));
    }
    }
}

static void add_if_positive(void *histogram, double value, uint64_t count)
{
    if (value >= DBL_MIN)
        histogram_add(histogram, value, count);
}

struct pav_value aggregate_buckets(struct aggregate *aggregate, struct histogram *buckets)
{
    histogram_merge(buckets, &aggregate->distribution->histogram);
    quantiles_visit(&aggregate->distribution->quantiles, add_if_positive, buckets);
    return histogram_get(buckets);
}

double aggregate_importance(const struct aggregate *aggregate, const struct function *function)
{
    if (aggregate->count == 0)
        return -INFINITY;
    switch (function->statistic) {
    case SUM:
        return fabs((double)real(aggregate, aggregate->sum));
    case MINIMUM:
        return -(double)real(aggregate, aggregate->least);
    case MEAN:
    case MAXIMUM:
    case PERCENTILE:
        return (double)real(aggregate, aggregate->greatest);
    default:
        return (double)aggregate->count;
    }
}

size_t aggregate_weight(const struct aggregate *aggregate)
{
    const struct distribution *distribution = aggregate->distribution;
    return distribution ? sizeof *distribution + quantiles_weight(&distribution->quantiles) +
                              histogram_weight(&distribution->histogram)
                        : 0;
}

void aggregate_clear(struct aggregate *aggregate)
{
    if (aggregate->distribution) {
        quantiles_clear(&aggregate->distribution->quantiles);
        histogram_clear(&aggregate->distribution->histogram);
        g_free(aggregate->distribution);
    }
    *aggregate = (struct aggregate){0};
}
