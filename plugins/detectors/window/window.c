/* Sums events up over windows of event time, and emits one event for each window and key. */
#include "window.h"
#include "quantiles.h"

static int32_t read_arguments(struct pav_instance *self)
{
    struct window *window = self->state;
    const char *const *arguments = self->arguments;
    if (!arguments[0] || (arguments[1] && arguments[2]))
        return pav_fail(self, "write %s(%s, LENGTH), with a length such as 1s, or all",
                        self->function,
                        function_needs_values(&window->function) ? "EVENT.FIELD" : "EVENT");
    if (!arguments[1])
        return PAV_OK;
    if (g_ascii_strcasecmp(arguments[1], "all") == 0) {
        window->length = PAV_WHOLE_RUN;
        return PAV_OK;
    }
    struct pav_value length;
    enum pav_dimension dimension = PAV_PLAIN;
    if (pav_quantity_parse(arguments[1], &length, &dimension) || dimension != PAV_DURATION ||
        length.kind != PAV_INT || length.as.i < PAV_MICROSECOND)
        return pav_fail(self,
                        "\"%s\" is no length for a window; give 1us or more, with its unit, or all",
                        arguments[1]);
    window->length = length.as.i;
    return PAV_OK;
}

static int32_t window_create(struct pav_instance *self)
{
    struct window *window = self->state;
    *window = (struct window){.self = self,
                              .linger = pav_option_int(self, "linger"),
                              .max_keys = pav_option_int(self, "max-keys"),
                              .max_memory = pav_option_int(self, "max-memory"),
                              .subjects = g_hash_table_new(NULL, NULL),
                              .writer = pav_writer_new(self),
                              .added_at = self->run->flags & PAV_RUN_RELOAD ? pav_now() : 0,
                              .now = INT64_MIN};
    table_init(&window->table);

    const char *name = pav_option_text(self, "function");
    if (name && self->function)
        return pav_fail(self, "`function` is for an entry; in a rule, write %s(...)", name);
    if (!name)
        name = self->function ? self->function : "rate";
    if (!function_parse(name, &window->function))
        return pav_fail_option(self, "function",
                               "there is no function \"%s\"; use rate, count, sum, mean, min, max, "
                               "hist or a percentile such as p50, p99 or p99.9",
                               name);
    window->length = pav_option_int(self, "length");
    if (window->length == 0)
        window->length = window->function.statistic == HISTOGRAM ? PAV_WHOLE_RUN : PAV_SECOND;
    if (pav_option_bool(self, "whole-run"))
        window->length = PAV_WHOLE_RUN;
    if (self->function && read_arguments(self) != PAV_OK)
        return PAV_ERROR;
    /* A sum of sums over the whole run needs the last window, however short. */
    bool takes_parts = window->length == PAV_WHOLE_RUN && window->function.statistic == SUM;
    self->host->subscribe(self, self->function ? self->arguments[0] : NULL,
                          PAV_INPUT_UNGROUPED | (takes_parts ? PAV_INPUT_PARTIAL : 0) |
                              (function_needs_values(&window->function) ? PAV_INPUT_NUMERIC : 0));
    return PAV_OK;
}

static int32_t pass_on_demand(struct pav_instance *self)
{
    struct window *window = self->state;
    if (window->event && window->event->stacks)
        self->host->add_flags(self, 0, PAV_INPUT_STACKS);
    return PAV_OK;
}

static uint32_t shortcut_for(enum statistic statistic)
{
    switch (statistic) {
    case RATE:
    case COUNT:
        return PAV_SHORTCUT_COUNT;
    case SUM:
    case MEAN:
        return PAV_SHORTCUT_SUM;
    case MINIMUM:
    case MAXIMUM:
        return PAV_SHORTCUT_EXTREMES;
    default:
        return PAV_SHORTCUT_DISTRIBUTION;
    }
}

static int32_t window_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                           int32_t field)
{
    struct window *window = self->state;
    const struct pav_field *value = field < 0 ? NULL : event->fields[field];
    const struct pav_field *keys[PAV_MAX_KEYS];
    window_want_keys(self, input, event, window->table.n_keys == 0, keys);
    window->table.n_keys = g_strv_length((char **)self->keys);
    for (uint32_t i = 0; i < window->table.n_keys; i++)
        window->keyed_by_stack |= keys[i]->role == PAV_ROLE_STACK;
    window->counts_values = self->host->names_field(self, input);
    if (value)
        g_hash_table_add(window->subjects, (void *)value);
    struct pav_shortcut shortcut = {sizeof shortcut, shortcut_for(window->function.statistic),
                                    window->length, EXACT_VALUES,
                                    1 + BUCKET_BITS}; /* A double leaves out its leading one. */
    self->host->allow(self, input, event, &shortcut);
    if (!window->event && results_declare(window, value, keys) != PAV_OK)
        return PAV_ERROR;
    return pass_on_demand(self);
}

/* An event that never appears is a stall too, so counting does not wait for it. */
static int32_t window_prepare(struct pav_instance *self)
{
    struct window *window = self->state;
    if (!window->event && !function_needs_values(&window->function) &&
        results_declare(window, NULL, NULL) != PAV_OK)
        return PAV_ERROR;
    return pass_on_demand(self);
}

static int32_t window_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct window *window = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row = gather_rows(window, batch, row))
        if (!window->started || batch->times[row] >= window->end)
            close_until(window, batch->times[row]);
    window->now = MAX(window->now, batch->times[batch->n_rows - 1]);
    pav_writer_flush(window->writer);
    return PAV_OK;
}

static int32_t window_advance(struct pav_instance *self, int64_t time)
{
    struct window *window = self->state;
    close_until(window, time);
    pav_writer_flush(window->writer);
    emit_interim(window, time);
    return PAV_OK;
}

static void window_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct window *window = self->state;
    window->lost += loss->events;
    window->gap_end = window->has_gap ? MAX(window->gap_end, loss->time) : loss->time;
    window->has_gap = true;
}

static int32_t window_finish(struct pav_instance *self)
{
    struct window *window = self->state;
    if (window->keyed_by_stack && window->n_examples > 0 && !window->has_had_stack)
        pav_log(self, PAV_LOG_WARNING, "`by stack` has no stacks, as none came with these events");
    close_last(window);
    pav_writer_flush(window->writer);
    return PAV_OK;
}

static bool discard_series(struct series *series, void *window)
{
    drop_example(window, series);
    return false;
}

static void window_destroy(struct pav_instance *self)
{
    struct window *window = self->state;
    table_filter(&window->table, discard_series, window);
    table_clear(&window->table);
    aggregate_clear(&window->rest.aggregate);
    g_hash_table_unref(window->subjects);
    pav_writer_free(window->writer);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "function", .type = PAV_OPTION_TEXT,
               .help = "rate (the default), count, sum, mean, min, max, hist, or a percentile such "
                       "as p99.9"),
    PAV_OPTION(.name = "length", .type = PAV_OPTION_DURATION, .minimum = "1us",
               .help = "Of each window, unless the function's second argument gives it; by default "
                       "1s, and for hist the whole run"),
    PAV_OPTION(.name = "whole-run", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "One window for the whole run, as the length `all` gives in a rule"),
    PAV_OPTION(.name = "linger", .type = PAV_OPTION_INT, .fallback = "60", .minimum = "0",
               .maximum = "100000",
               .help = "For how many windows a `by` key that has fallen silent still gives 0"),
    PAV_OPTION(.name = "max-keys", .type = PAV_OPTION_INT, .fallback = "1048576", .minimum = "1",
               .maximum = "268435456",
               .help =
                   "How many keys are kept; beyond that, those that matter least become one row"),
    PAV_OPTION(.name = "max-memory", .type = PAV_OPTION_SIZE, .fallback = "512MiB",
               .minimum = "64KiB", .help = "Likewise, how much memory they may take"),
    {0},
};

static const char *const functions[] = {"rate", "count",  "sum",  "mean",    "avg", "min",
                                        "max",  "median", "hist", "p[0-9]*", NULL};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .flags = PAV_PLUGIN_AGGREGATES,
        .name = "window",
        .summary =
            "Rates, counts, sums, means, extremes, percentiles and histograms over windows of time",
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
    };
    return &plugin;
}
