/* Reports the events whose value passes a test or, given no test, every event. */
#include <glib.h>
#include <pavcore/helpers.h>

struct series {
    int64_t streak;
    int64_t last_finding;
    bool has_fired;
    bool latched;
};

struct threshold {
    uint32_t op;
    const char *value;
    const char *hysteresis;
    int64_t consecutive;
    int64_t cooldown;
    bool has_for;        /* The core holds back the repeats, and needs to know of each. */
    bool follows_values; /* Those that fail the test matter too. */
    uint32_t limit_column;
    GArray *margins; /* The hysteresis in each event's own unit, by id. */
    GArray *series;  /* By group. */
    uint64_t *held_back;
};

static int32_t read_test(struct pav_instance *self)
{
    struct threshold *threshold = self->state;
    const char *op = pav_option_text(self, "op");
    threshold->value = pav_option_text(self, "value");
    threshold->op = op ? pav_operator_parse(op) : PAV_GREATER;
    if (!threshold->op)
        return pav_fail_option(self, "op", "\"%s\" is no operator; use > >= < <= == != or ~", op);
    if (!threshold->value && (op || threshold->hysteresis))
        return pav_fail_option(self, op ? "op" : "hysteresis",
                               "there is nothing to compare with; set `value` too");
    return PAV_OK;
}

static int32_t threshold_create(struct pav_instance *self)
{
    struct threshold *threshold = self->state;
    threshold->hysteresis = pav_option_text(self, "hysteresis");
    threshold->consecutive = pav_option_int(self, "consecutive");
    threshold->cooldown = pav_option_int(self, "cooldown");
    if (read_test(self) != PAV_OK)
        return PAV_ERROR;
    threshold->has_for = self->flags & PAV_INSTANCE_FOR;
    if (threshold->has_for && threshold->cooldown > 0)
        return pav_fail_option(
            self, "cooldown",
            "a rule with `for` fires only once until it is resolved, so it takes "
            "no cooldown; use `hysteresis` to keep it from flapping");

    threshold->margins = g_array_new(FALSE, TRUE, sizeof(double));
    threshold->series = g_array_new(FALSE, TRUE, sizeof(struct series));
    /* A streak or a latch ends at a value that fails the test. */
    threshold->follows_values = threshold->consecutive > 1 || threshold->hysteresis;
    if (threshold->follows_values || threshold->cooldown > 0)
        threshold->held_back = self->host->counter(self, "held-back");

    uint32_t input = self->host->subscribe(self, NULL,
                                           (threshold->follows_values ? PAV_INPUT_BELOW_LIMIT : 0) |
                                               (threshold->held_back ? 0 : PAV_INPUT_UNGROUPED));
    if (threshold->value)
        threshold->limit_column = self->host->compare(self, input, threshold->op, threshold->value);
    return PAV_OK;
}

/* Reads the hysteresis as what has to be added to the limit to get the value that ends a latch. */
static int32_t threshold_bind(struct pav_instance *self, uint32_t input,
                              const struct pav_event *event, int32_t subject)
{
    struct threshold *threshold = self->state;
    g_array_set_size(threshold->margins, MAX(threshold->margins->len, event->id + 1));
    if (!threshold->hysteresis)
        return PAV_OK;
    const struct pav_field *field = event->fields[subject];
    const struct pav_field number = {.kind = PAV_FLOAT, .unit = field->unit};
    struct pav_value margin;
    const char *problem = pav_literal_parse(threshold->hysteresis, &number, PAV_LESS, &margin);
    if (!problem && pav_to_double(&margin) < 0)
        problem = "it is a distance from the limit, so it cannot be negative";
    bool upper = threshold->op == PAV_GREATER || threshold->op == PAV_GREATER_EQUAL;
    bool lower = threshold->op == PAV_LESS || threshold->op == PAV_LESS_EQUAL;
    if (!problem && pav_to_double(&margin) > 0 && !upper && !lower)
        problem = "with ==, != or ~ it can only be 0";
    if (problem)
        return pav_fail_option(self, "hysteresis", "cannot use %s as the hysteresis of %s: %s",
                               threshold->hysteresis, field->name, problem);
    g_array_index(threshold->margins, double, event->id) =
        pav_to_double(&margin) * (upper ? -1 : 1);
    return PAV_OK;
}

static struct series *series_of(struct threshold *threshold, uint32_t group)
{
    if (group >= threshold->series->len)
        g_array_set_size(threshold->series, group + 1);
    return &g_array_index(threshold->series, struct series, group);
}

/* Follows the streak and the latch, and says whether the value passes the test. */
static bool series_test(struct series *series, const struct threshold *threshold,
                        const struct pav_batch *batch, uint32_t row)
{
    if (threshold->value && threshold->follows_values) {
        const struct pav_value *value = &batch->columns[0][row];
        struct pav_value limit = batch->columns[threshold->limit_column][row];
        if (value->kind == PAV_NONE || limit.kind == PAV_NONE)
            return false;
        if (!pav_value_test(value, threshold->op, &limit)) {
            double margin = g_array_index(threshold->margins, double, batch->events[row]->id);
            if (margin != 0 && pav_is_number(&limit))
                limit = pav_float(pav_to_double(&limit) + margin);
            series->streak = 0;
            series->latched = series->latched && pav_value_test(value, threshold->op, &limit);
            return threshold->has_for && series->latched;
        }
    }
    series->streak++;
    return true;
}

static bool series_fire(struct series *series, const struct threshold *threshold, int64_t time)
{
    if (threshold->has_for && series->latched)
        return true;
    bool cooling = series->has_fired && threshold->cooldown > 0 &&
                   time - series->last_finding < threshold->cooldown;
    if (series->streak < threshold->consecutive || series->latched || cooling) {
        pav_count(threshold->held_back, 1);
        return false;
    }
    series->has_fired = true;
    series->last_finding = time;
    series->latched = threshold->hysteresis != NULL;
    return true;
}

static int32_t threshold_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct threshold *threshold = self->state;
    struct pav_finding finding = {.size = sizeof finding};
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        struct series *series = series_of(threshold, batch->groups[row]);
        if (series_test(series, threshold, batch, row) &&
            series_fire(series, threshold, batch->times[row])) {
            if (threshold->value)
                finding.limit = batch->columns[threshold->limit_column][row];
            self->host->report(self, batch, row, &finding);
        }
    }
    return PAV_OK;
}

/* Any of the missing events may have broken a streak. */
static void threshold_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct threshold *threshold = self->state;
    for (guint group = 0; group < threshold->series->len; group++)
        series_of(threshold, group)->streak = 0;
}

static void threshold_forget(struct pav_instance *self, uint32_t group)
{
    *series_of(self->state, group) = (struct series){0};
}

static void threshold_destroy(struct pav_instance *self)
{
    struct threshold *threshold = self->state;
    g_clear_pointer(&threshold->margins, g_array_unref);
    g_clear_pointer(&threshold->series, g_array_unref);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "op", .type = PAV_OPTION_TEXT,
               .help = "One of > >= < <= == != and ~; > if only `value` is set"),
    PAV_OPTION(.name = "value", .type = PAV_OPTION_TEXT,
               .help = "The limit, written as in a rule; without one, every event is a finding"),
    PAV_OPTION(.name = "consecutive", .type = PAV_OPTION_INT, .fallback = "1", .minimum = "1",
               .help = "Fire only once this many values in a row have passed the test"),
    PAV_OPTION(.name = "hysteresis", .type = PAV_OPTION_TEXT,
               .help = "After a finding, stay silent until the value has come back this far from "
                       "the limit; 0 fires once for each crossing"),
    PAV_OPTION(.name = "cooldown", .type = PAV_OPTION_DURATION, .fallback = "0s", .minimum = "0s",
               .help = "After a finding, stay silent for this long"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "threshold",
        .summary = "Fires when a value passes a limit",
        .options = options,
        .state_size = sizeof(struct threshold),
        .create = threshold_create,
        .destroy = threshold_destroy,
        .bind = threshold_bind,
        .lost = threshold_lost,
        .consume = threshold_consume,
        .forget = threshold_forget,
    };
    return &plugin;
}
