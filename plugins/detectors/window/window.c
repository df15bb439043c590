/* Sums events up over windows of event time, and emits one event for each window and key. */
#include "aggregate.h"

#include <math.h>

/* When the time leaps further than this many windows, the rest are not emitted. */
enum { LONGEST_LEAP = 100000 };

enum { FIELD_VALUE, FIELD_EVENTS, FIELD_LOST, FIELD_KEY, N_FIELDS };

struct series {
    struct aggregate aggregate;
    const struct pav_row *example; /* Lends its stack to the window. */
    double previous;               /* The last window's total. */
    int64_t empty_windows;         /* In a row. */
    bool active;
};

struct window {
    struct function function;
    int64_t length;
    int64_t linger;
    bool counts_values; /* Not rows, since the subject names a field. */

    const struct pav_event *event;
    struct pav_writer *writer;
    GArray *series; /* By group. */
    GArray *active; /* The groups that get a result. */
    bool started;
    int64_t end; /* Of the open window. */
    int64_t now;
    uint64_t lost;
};

/* ---- Planning -------------------------------------------------------------------------------- */

static int32_t read_arguments(struct pav_instance *self)
{
    struct window *window = self->state;
    const char *const *arguments = self->arguments;
    if (!arguments[0] || (arguments[1] && arguments[2]))
        return pav_fail(self, "write %s(%s, LENGTH), with a length such as 1s", self->function,
                        function_needs_values(&window->function) ? "EVENT.FIELD" : "EVENT");
    if (!arguments[1])
        return PAV_OK;
    struct pav_value length;
    enum pav_dimension dimension = PAV_PLAIN;
    if (pav_quantity_parse(arguments[1], &length, &dimension) || dimension != PAV_DURATION ||
        length.kind != PAV_INT || length.as.i < PAV_MICROSECOND)
        return pav_fail(self, "\"%s\" is no length for a window; give 1us or more, with its unit",
                        arguments[1]);
    window->length = length.as.i;
    return PAV_OK;
}

static int32_t window_create(struct pav_instance *self)
{
    struct window *window = self->state;
    window->writer = pav_writer_new(self);
    window->series = g_array_new(FALSE, TRUE, sizeof(struct series));
    window->active = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    window->length = pav_option_int(self, "length");
    window->linger = pav_option_int(self, "linger");

    const char *name = pav_option_text(self, "function");
    if (name && self->function)
        return pav_fail(self, "`function` is for an entry; in a rule, write %s(...)", name);
    if (!name)
        name = self->function ? self->function : "rate";
    if (!function_parse(name, &window->function))
        return pav_fail_option(self, "function",
                               "there is no function \"%s\"; use rate, count, sum, mean, min, max "
                               "or a percentile such as p50, p99 or p99.9",
                               name);
    if (self->function && read_arguments(self) != PAV_OK)
        return PAV_ERROR;
    self->host->subscribe(self, self->function ? self->arguments[0] : NULL,
                          function_needs_values(&window->function) ? PAV_INPUT_NUMERIC : 0);
    return PAV_OK;
}

/* `value` and `key` are the fields of the input, where they are known. */
static int32_t declare_result(struct pav_instance *self, const struct pav_field *value,
                              const struct pav_field *key)
{
    struct window *window = self->state;
    struct pav_field fields[N_FIELDS + 1] = {
        [FIELD_VALUE] = PAV_FIELD(.name = "value", .kind = PAV_FLOAT, .flags = PAV_FIELD_DEFAULT),
        [FIELD_EVENTS] = PAV_FIELD(.name = "events", .kind = PAV_UINT, .help = "In the window"),
        [FIELD_LOST] = PAV_FIELD(.name = "lost", .kind = PAV_UINT, .help = "During the window"),
    };
    if (window->function.statistic == RATE) {
        fields[FIELD_VALUE].unit = "/s";
    } else if (window->function.statistic == COUNT) {
        fields[FIELD_VALUE].kind = PAV_UINT;
    } else {
        fields[FIELD_VALUE].kind = PAV_NONE; /* Integers give integers. */
        fields[FIELD_VALUE].unit = value ? value->unit : NULL;
    }
    if (self->by) {
        static const char *const other_names[] = {"window_value", "window_events", "window_lost"};
        fields[FIELD_KEY] = key ? *key : (struct pav_field)PAV_FIELD(.name = self->by);
        fields[FIELD_KEY].size = sizeof *fields;
        fields[FIELD_KEY].flags = PAV_FIELD_LABEL | (fields[FIELD_KEY].flags & PAV_FIELD_HEX);
        for (int i = 0; i < FIELD_KEY; i++)
            if (strcmp(fields[i].name, self->by) == 0)
                fields[i].name = other_names[i];
    }
    window->event =
        self->host->declare(self, &(struct pav_declaration){
                                      .size = sizeof(struct pav_declaration),
                                      .flags = PAV_EVENT_METRIC,
                                      .name = self->function ? self->subject : self->name,
                                      .fields = fields,
                                  });
    return window->event ? PAV_OK : PAV_ERROR;
}

static int32_t pass_on_demand(struct pav_instance *self)
{
    struct window *window = self->state;
    if (window->event && window->event->stacks)
        self->host->add_flags(self, 0, PAV_INPUT_STACKS);
    return PAV_OK;
}

static int32_t window_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                           int32_t field)
{
    struct window *window = self->state;
    const struct pav_field *value = field < 0 ? NULL : event->fields[field];
    const struct pav_field *key = self->by ? event->fields[pav_event_field(event, self->by)] : NULL;
    window->counts_values = self->host->names_field(self, input);
    if (!window->event && declare_result(self, value, key) != PAV_OK)
        return PAV_ERROR;
    return pass_on_demand(self);
}

/* An event that never appears is a stall too, so counting does not wait for it. */
static int32_t window_prepare(struct pav_instance *self)
{
    struct window *window = self->state;
    if (!window->event && !function_needs_values(&window->function) &&
        declare_result(self, NULL, NULL) != PAV_OK)
        return PAV_ERROR;
    return pass_on_demand(self);
}

/* ---- Closing windows ------------------------------------------------------------------------- */

static struct series *series_at(const struct window *window, uint32_t group)
{
    return &g_array_index(window->series, struct series, group);
}

static void series_clear(struct pav_instance *self, struct series *series)
{
    aggregate_clear(&series->aggregate);
    if (series->example)
        self->host->row_unref(g_steal_pointer(&series->example));
}

static void emit_result(struct pav_instance *self, const struct series *series, int64_t time,
                        struct pav_value result, struct pav_value key)
{
    struct window *window = self->state;
    struct pav_value values[N_FIELDS] = {
        [FIELD_VALUE] = result,
        [FIELD_EVENTS] = pav_uint(series->aggregate.count),
        [FIELD_LOST] = window->lost > 0 ? pav_uint(window->lost) : pav_none(),
        [FIELD_KEY] = key,
    };
    if (result.kind != PAV_NONE)
        pav_writer_add(window->writer, window->event, time, values,
                       series->example ? pav_stack_of_row(self, series->example) : NULL);
}

/* Says whether the series goes on. */
static bool close_series(struct pav_instance *self, uint32_t group)
{
    struct window *window = self->state;
    struct series *series = series_at(window, group);
    series->empty_windows = series->aggregate.count > 0 ? 0 : series->empty_windows + 1;
    series->active =
        series->empty_windows <= (function_is_total(&window->function) ? window->linger : 0);
    if (!series->active)
        return false;
    struct pav_value result =
        aggregate_result(&series->aggregate, &window->function, window->length);
    emit_result(self, series, window->end, result, *self->host->group_key(self, group));
    series->previous = pav_to_double(&result);
    series_clear(self, series);
    return true;
}

static void close_window(struct pav_instance *self)
{
    struct window *window = self->state;
    uint32_t *groups = (uint32_t *)window->active->data;
    guint kept = 0;
    for (guint i = 0; i < window->active->len; i++)
        if (close_series(self, groups[i]))
            groups[kept++] = groups[i];
    g_array_set_size(window->active, kept);
    if (kept == 0 && window->event) {
        struct series silence = {0};
        emit_result(self, &silence, window->end,
                    aggregate_result(&silence.aggregate, &window->function, window->length),
                    pav_none());
    }
    window->lost = 0;
}

static void move_end(struct window *window, int64_t from)
{
    if (__builtin_add_overflow(from, window->length, &window->end))
        window->end = INT64_MAX;
}

static void skip_windows(struct pav_instance *self, int64_t time)
{
    struct window *window = self->state;
    uint64_t gap = (uint64_t)time - (uint64_t)window->end;
    uint64_t *omitted = self->host->counter(self, "omitted-windows");
    move_end(window, time - (int64_t)(gap % window->length));
    if (!function_is_total(&window->function))
        return;
    if (*omitted == 0)
        pav_log(self, PAV_LOG_WARNING,
                "a gap in the input is over %d windows long, and the rest of it is passed over; a "
                "longer window may suit it better",
                LONGEST_LEAP);
    pav_count(omitted, gap / window->length + 1);
}

static void reach_time(struct pav_instance *self, int64_t time)
{
    struct window *window = self->state;
    if (!window->started)
        move_end(window, self->run->origin);
    window->started = true;
    for (int closed = 0; time >= window->end && window->end < INT64_MAX; closed++) {
        bool silent = window->active->len == 0 && !function_is_total(&window->function);
        if (closed == LONGEST_LEAP || silent) {
            skip_windows(self, time);
            break;
        }
        close_window(self);
        move_end(window, window->end);
    }
}

static int32_t window_advance(struct pav_instance *self, int64_t time)
{
    struct window *window = self->state;
    window->now = time;
    reach_time(self, time);
    pav_writer_flush(window->writer);
    return PAV_OK;
}

/* The end of the run cuts the last window short, which must not look like a slump. Its total is
 * harmless to a rule that looks for high values, or if it has reached the one before already. */
static bool may_emit_part(const struct window *window, const struct series *series, double total)
{
    const struct pav_filter *filter = window->event->rows;
    if (!filter || filter->n_clauses == 0)
        return total >= series->previous;
    for (uint32_t i = 0; i < filter->n_clauses; i++) {
        const struct pav_clause *clause = &filter->clauses[i];
        const struct pav_test *last = &clause->tests[clause->n_tests - 1];
        if (last->field != FIELD_VALUE ||
            (last->op != PAV_GREATER && last->op != PAV_GREATER_EQUAL))
            return series->previous != 0 && total >= series->previous;
    }
    return true;
}

static int32_t window_finish(struct pav_instance *self)
{
    struct window *window = self->state;
    for (guint i = 0; i < window->active->len; i++) {
        uint32_t group = g_array_index(window->active, uint32_t, i);
        struct series *series = series_at(window, group);
        if (series->aggregate.count == 0)
            continue;
        struct pav_value result =
            aggregate_result(&series->aggregate, &window->function, window->length);
        if (!function_is_total(&window->function) ||
            may_emit_part(window, series, pav_to_double(&result)))
            emit_result(self, series, window->now, result, *self->host->group_key(self, group));
    }
    pav_writer_flush(window->writer);
    return PAV_OK;
}

/* ---- Gathering ------------------------------------------------------------------------------- */

static struct series *activate(struct window *window, uint32_t group)
{
    if (group >= window->series->len)
        g_array_set_size(window->series, group + 1);
    struct series *series = series_at(window, group);
    if (!series->active)
        g_array_append_val(window->active, group);
    series->active = true;
    return series;
}

static void gather_row(struct pav_instance *self, const struct pav_batch *batch, uint32_t row)
{
    struct window *window = self->state;
    const struct pav_value *value = &batch->columns[0][row];
    bool needs_value = function_needs_values(&window->function);
    if (needs_value ? !pav_is_number(value) || !isfinite(pav_to_double(value))
                    : window->counts_values && value->kind == PAV_NONE)
        return;
    struct series *series = activate(window, batch->groups[row]);
    bool is_example = needs_value ? aggregate_add(&series->aggregate, &window->function, value)
                                  : series->aggregate.count++ == 0;
    if (is_example && window->event->stacks) {
        if (series->example)
            self->host->row_unref(series->example);
        series->example = self->host->retain(self, batch, row);
    }
}

static int32_t window_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct window *window = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        if (!window->started || batch->times[row] >= window->end)
            reach_time(self, batch->times[row]);
        gather_row(self, batch, row);
    }
    window->now = MAX(window->now, batch->times[batch->n_rows - 1]);
    pav_writer_flush(window->writer);
    return PAV_OK;
}

static void window_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct window *window = self->state;
    window->lost += loss->events;
}

static void window_forget(struct pav_instance *self, uint32_t group)
{
    struct window *window = self->state;
    if (group >= window->series->len)
        return;
    struct series *series = series_at(window, group);
    series_clear(self, series);
    series->previous = 0;
    series->empty_windows = window->linger;
}

static void window_destroy(struct pav_instance *self)
{
    struct window *window = self->state;
    for (guint group = 0; group < window->series->len; group++)
        series_clear(self, series_at(window, group));
    g_array_unref(window->series);
    g_array_unref(window->active);
    pav_writer_free(window->writer);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "function", .type = PAV_OPTION_TEXT,
               .help =
                   "rate (the default), count, sum, mean, min, max, or a percentile such as p99.9"),
    PAV_OPTION(.name = "length", .type = PAV_OPTION_DURATION, .fallback = "1s", .minimum = "1us",
               .help = "Of each window, unless the function's second argument gives it"),
    PAV_OPTION(.name = "linger", .type = PAV_OPTION_INT, .fallback = "60", .minimum = "0",
               .maximum = "100000",
               .help = "For how many windows a `by` key that has fallen silent still gives 0"),
    {0},
};

static const char *const functions[] = {"rate", "count", "sum",    "mean",    "avg",
                                        "min",  "max",   "median", "p[0-9]*", NULL};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .flags = PAV_PLUGIN_AGGREGATES,
        .name = "window",
        .summary = "Rates, counts, sums, means, extremes and percentiles over windows of time",
        .options = options,
        .functions = functions,
        .state_size = sizeof(struct window),
        .create = window_create,
        .prepare = window_prepare,
        .finish = window_finish,
        .destroy = window_destroy,
        .bind = window_bind,
        .lost = window_lost,
        .consume = window_consume,
        .advance = window_advance,
        .forget = window_forget,
    };
    return &plugin;
}
