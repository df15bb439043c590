/* The events that the detector emits. */
#include "window.h"

enum { MOST_FIELDS = 9 + PAV_MAX_KEYS + 1 };

/* What a histogram tells of its values, beside their count. */
static const struct {
    const char *name;
    struct function function;
} summaries[] = {
    {"mean", {MEAN}},          {"min", {MINIMUM}},        {"max", {MAXIMUM}},
    {"p50", {PERCENTILE, 50}}, {"p90", {PERCENTILE, 90}}, {"p99", {PERCENTILE, 99}},
};

static struct pav_field *describe_histogram(struct pav_field *field, const char *unit)
{
    *field++ = (struct pav_field)PAV_FIELD(.name = "count", .kind = PAV_UINT,
                                           .flags = PAV_FIELD_DEFAULT | PAV_FIELD_TOTAL);
    for (size_t i = 0; i < G_N_ELEMENTS(summaries); i++)
        *field++ = (struct pav_field)PAV_FIELD(.name = summaries[i].name, .unit = unit);
    *field++ = (struct pav_field)PAV_FIELD(.name = "buckets", .kind = PAV_BYTES, .unit = unit,
                                           .role = PAV_ROLE_BUCKETS, .flags = PAV_FIELD_QUIET);
    return field;
}

static struct pav_field *describe_value(struct pav_field *field, const struct function *function,
                                        const char *unit)
{
    uint32_t total = function_is_total(function) ? PAV_FIELD_TOTAL : 0;
    /* Its kind is left open where integers give integers. */
    *field = (struct pav_field)PAV_FIELD(.name = "value", .flags = PAV_FIELD_DEFAULT | total,
                                         .unit = unit);
    if (!function_needs_values(function)) {
        field->kind = function->statistic == RATE ? PAV_FLOAT : PAV_UINT;
        field->unit = function->statistic == RATE ? "/s" : NULL;
    }
    field[1] = (struct pav_field)PAV_FIELD(.name = "events", .kind = PAV_UINT, .flags = total,
                                           .help = "In the window");
    return field + 2;
}

int32_t results_declare(struct window *window, const struct pav_field *value,
                        const struct pav_field *const *keys)
{
    struct pav_instance *self = window->self;
    const char *unit = value ? value->unit : NULL;
    struct pav_field fields[MOST_FIELDS + 1] = {0};
    struct pav_field *next = window->function.statistic == HISTOGRAM
                                 ? describe_histogram(fields, unit)
                                 : describe_value(fields, &window->function, unit);
    *next++ =
        (struct pav_field)PAV_FIELD(.name = "lost", .kind = PAV_UINT, .help = "During the window");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    window_describe_keys(self, fields, next, keys, names);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .flags = PAV_EVENT_METRIC,
                                          .name = self->function ? self->subject : self->name,
                                          .fields = fields,
                                          .window = window->length};
    window->event = self->host->declare(self, &declaration);
    return window->event ? PAV_OK : PAV_ERROR;
}

bool results_want_zero(const struct window *window)
{
    const struct pav_filter *rows = window->event ? window->event->rows : NULL;
    struct pav_value zero = pav_int(0);
    return rows && function_is_total(&window->function) &&
           (!rows->floor || pav_value_test(&zero, rows->floor->op, &rows->floor->value));
}

static uint32_t compare_with_previous(const struct window *window, const struct series *series,
                                      const struct pav_value *result)
{
    if (!function_is_total(&window->function))
        return PAV_PARTIAL_FIRST;
    return (pav_to_double(result) < series->previous ? PAV_PARTIAL_FELL : 0) |
           (series->previous == 0 ? PAV_PARTIAL_FIRST : 0);
}

void results_emit(struct window *window, struct series *series, int64_t time, uint32_t partial)
{
    struct pav_instance *self = window->self;
    struct aggregate *aggregate = &series->aggregate;
    int64_t length = window->length;
    if (length == PAV_WHOLE_RUN)
        length = (int64_t)((uint64_t)time - (uint64_t)window_origin(window));
    if (length <= 0 && window->function.statistic == RATE)
        return;
    struct pav_value values[MOST_FIELDS] = {0}, *next = values;
    *next++ = aggregate_result(aggregate, &window->function, length);
    partial |= series->is_doubtful ? PAV_PARTIAL_LOSS : 0;
    if (partial)
        partial |= compare_with_previous(window, series, values);
    else
        series->previous = pav_to_double(values);
    if (aggregate->count == 0 && !results_want_zero(window))
        return;

    struct histogram buckets = {0};
    if (window->function.statistic == HISTOGRAM) {
        for (size_t i = 0; i < G_N_ELEMENTS(summaries); i++)
            *next++ = aggregate_result(aggregate, &summaries[i].function, length);
        *next++ = aggregate_buckets(aggregate, &buckets);
    } else {
        *next++ = pav_uint(aggregate->count);
    }
    *next++ = window->lost > 0 ? pav_uint(window->lost) : pav_none();
    for (uint32_t i = 0; self->keys[i]; i++)
        *next++ = series == &window->rest ? pav_text(WINDOW_REST)
                  : series->keys          ? series->keys[i]
                                          : pav_none();
    *next = partial ? pav_uint(partial) : pav_none();
    /* A key that is past the limit of examples had a stack, so that counts as lost. */
    bool has_stack =
        series->example || (window->n_examples == MAX_EXAMPLES && aggregate->count > 0);
    pav_writer_add(window->writer, window->event, time, values,
                   has_stack ? pav_stack_of_row(self, series->example) : NULL);
    histogram_clear(&buckets);
}
