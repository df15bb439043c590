#include "aggregate.h"

bool function_parse(const char *name, struct function *function)
{
    static const struct {
        const char *name;
        struct function function;
    } named[] = {
        {"rate", {RATE}}, {"count", {COUNT}}, {"sum", {SUM}},     {"mean", {MEAN}},
        {"avg", {MEAN}},  {"min", {MINIMUM}}, {"max", {MAXIMUM}}, {"median", {PERCENTILE, 50}},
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

static long double widen(const struct pav_value *value)
{
    if (value->kind == PAV_FLOAT)
        return value->as.f;
    return value->kind == PAV_UINT ? (long double)value->as.u : (long double)value->as.i;
}

bool aggregate_add(struct aggregate *aggregate, const struct function *function,
                   const struct pav_value *value)
{
    long double number = widen(value);
    bool is_least = aggregate->count == 0 || number < aggregate->least;
    bool is_greatest = aggregate->count == 0 || number > aggregate->greatest;
    if (is_least)
        aggregate->least = number;
    if (is_greatest)
        aggregate->greatest = number;
    aggregate->count++;
    aggregate->sum += number;
    aggregate->has_floats |= value->kind == PAV_FLOAT;
    if (function->statistic == PERCENTILE)
        quantiles_add(&aggregate->quantiles, (double)number);
    return function->statistic == MINIMUM ? is_least : is_greatest;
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
    switch (function->statistic) {
    case RATE:
        return pav_float((double)aggregate->count * PAV_SECOND / (double)length);
    case COUNT:
        return pav_uint(aggregate->count);
    case SUM:
        return narrow(aggregate, aggregate->sum);
    case MEAN:
        return pav_float((double)(aggregate->sum / aggregate->count));
    case MINIMUM:
        return narrow(aggregate, aggregate->least);
    case MAXIMUM:
        return narrow(aggregate, aggregate->greatest);
    default: {
        long double estimate = quantiles_get(&aggregate->quantiles, function->percent);
        return narrow(aggregate, CLAMP(estimate, aggregate->least, aggregate->greatest));
    }
    }
}

void aggregate_clear(struct aggregate *aggregate)
{
    quantiles_clear(&aggregate->quantiles);
    *aggregate = (struct aggregate){0};
}
