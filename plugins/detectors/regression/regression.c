/* The regression detector: gathers runs of spans, and says at the end what changed. */
#include "pictures.h"

#include <math.h>

enum { DURATION, PATH, MESSAGE, RUN, RUN_NUMBER, RUN_DATE, NUMBER, PARENT, EXTRAS, STATUS, PID };

struct regression {
    const char *event; /* The names of the subject. */
    const char *field;
    struct history history;
    GArray *bars; /* While there is one run. */
    GStringChunk *extras;
    uint64_t *omitted_spans;
};

static int32_t regression_create(struct pav_instance *self)
{
    static const char *const fields[] = {
        [PATH] = "path",
        [MESSAGE] = "msg",
        [RUN] = "run",
        [RUN_NUMBER] = "run_number",
        [RUN_DATE] = "run_date",
        [NUMBER] = "span_number",
        [PARENT] = "span_parent",
        [EXTRAS] = "span_extras",
        [STATUS] = "exit_status",
    };
    struct regression *regression = self->state;
    history_init(&regression->history);
    regression->bars = g_array_new(FALSE, FALSE, sizeof(struct bar));
    regression->extras = g_string_chunk_new(4096);
    regression->omitted_spans = self->host->counter(self, "omitted-spans");
    if (self->by)
        return pav_fail(self, "it matches steps by their path, and takes no `by`");
    uint32_t input = self->host->subscribe(self, self->subject ? self->subject : "span",
                                           PAV_INPUT_MAIN | PAV_INPUT_NUMERIC);
    for (size_t i = PATH; i < G_N_ELEMENTS(fields); i++)
        self->host->want(self, input, fields[i], PAV_ROLE_NONE,
                         i < RUN_DATE ? 0 : PAV_WANT_OPTIONAL);
    self->host->want(self, input, NULL, PAV_ROLE_PID, 0);
    return PAV_OK;
}

static int32_t regression_bind(struct pav_instance *self, uint32_t input,
                               const struct pav_event *event, int32_t field)
{
    struct regression *regression = self->state;
    regression->event = event->name;
    regression->field = field < 0 ? NULL : event->fields[field]->name;
    return PAV_OK;
}

static const char *text_of(const struct pav_value *value)
{
    return value->kind == PAV_TEXT ? value->as.text : "";
}

static int64_t integer_of(const struct pav_value *value)
{
    return value->kind == PAV_INT ? value->as.i : 0;
}

static void add_bar(struct regression *regression, const struct step *step,
                    const struct pav_batch *batch, uint32_t row)
{
    const struct pav_value *const *columns = batch->columns;
    struct bar bar = {
        .step = step,
        .start = batch->times[row],
        .duration = llround(pav_to_double(&columns[DURATION][row])),
        .extras = g_string_chunk_insert(regression->extras, text_of(&columns[EXTRAS][row])),
        .number = integer_of(&columns[NUMBER][row]),
        .parent = integer_of(&columns[PARENT][row]),
        .pid = (int32_t)integer_of(&columns[PID][row]),
        .exit_status = (int32_t)integer_of(&columns[STATUS][row]),
    };
    g_array_append_val(regression->bars, bar);
}

static int32_t regression_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct regression *regression = self->state;
    const struct pav_value *const *columns = batch->columns;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        double duration = pav_to_double(&columns[DURATION][row]);
        const struct pav_value *date = &columns[RUN_DATE][row];
        history_enter_run(&regression->history, columns[RUN_NUMBER][row].as.i,
                          text_of(&columns[RUN][row]),
                          date->kind == PAV_TEXT ? date->as.text : NULL, batch->times[row]);
        const struct step *step = history_add(&regression->history, text_of(&columns[PATH][row]),
                                              strlen(text_of(&columns[MESSAGE][row])), duration);
        if (!step)
            pav_count(regression->omitted_spans, 1);
        else if (regression->history.runs->len == 1)
            add_bar(regression, step, batch, row);
    }
    return PAV_OK;
}

static const char *format_time(double nanoseconds, char buffer[PAV_NUMBER_TEXT])
{
    struct pav_value value = pav_float(nanoseconds);
    return pav_number_format(&value, "ns", buffer);
}

static char *explain(const struct change *change, const struct past_run *first)
{
    g_autofree char *run = first->date ? g_strdup_printf("%s (%.10s)", first->name, first->date)
                                       : g_strdup(first->name);
    char before[PAV_NUMBER_TEXT], after[PAV_NUMBER_TEXT];
    format_time(change->before, before);
    format_time(change->after, after);
    if (change->kind == CHANGE_APPEARED)
        return g_strdup_printf("%s is new since %s, and takes %s.", change->step->path, run, after);
    if (change->kind == CHANGE_VANISHED)
        return g_strdup_printf("%s is gone since %s; it took %s.", change->step->path, run, before);
    return g_strdup_printf("%s is %.0f%% slower since %s: it went from %s to %s.",
                           change->step->path, 100 * (change->after / change->before - 1), run,
                           before, after);
}

static void report(struct pav_instance *self, const struct change *change)
{
    static const char *const kinds[] = {
        [CHANGE_SLOWER] = "slower", [CHANGE_APPEARED] = "appeared", [CHANGE_VANISHED] = "vanished"};
    const struct regression *regression = self->state;
    const struct past_run *run = history_run(&regression->history, change->run);
    bool has_noise = change->kind == CHANGE_SLOWER && !isnan(change->noise);
    struct pav_detail details[] = {
        {"kind", NULL, pav_text(kinds[change->kind])},
        {"step", NULL, pav_text(change->step->message)},
        {"path", NULL, pav_text(change->step->path)},
        {"run", NULL, pav_text(run->name)},
        {"run_number", NULL, pav_int(run->number)},
        {"run_date", NULL, pav_text(run->date)},
        {"before", "ns", pav_int(llround(change->before))},
        {"after", "ns", pav_int(llround(change->after))},
        {"noise", "%", has_noise ? pav_float(round(1000 * change->noise) / 10) : pav_none()},
    };
    g_autofree char *message = explain(change, run);
    struct pav_finding finding = {
        .size = sizeof finding,
        .time = run->time,
        .event = regression->event,
        .field = regression->field,
        .unit = "ns",
        .value = pav_int(llround(change->after)),
        .message = message,
        .details = details,
        .n_details = G_N_ELEMENTS(details),
    };
    self->host->report(self, NULL, 0, &finding);
}

static void compare_runs(struct pav_instance *self, const struct history *history)
{
    struct shift_settings settings = {
        .false_alarms = 1 - pav_option_float(self, "confidence") / 100,
        .least_ratio = 1 + pav_option_float(self, "min-slowdown") / 100,
        .usual_noise = pav_option_float(self, "noise") / 100,
    };
    g_autoptr(GArray) changes =
        changes_find(history, settings, (double)pav_option_int(self, "min-time"));
    int64_t recent = pav_option_int(self, "recent");
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        if ((recent == 0 || change->run + recent >= history->runs->len) &&
            (change->kind == CHANGE_SLOWER || pav_option_bool(self, "structure")))
            report(self, change);
    }
    pictures_trends(self, history, changes);
    pav_log(self, PAV_LOG_SUMMARY, "compared %u steps over %u runs", history->steps->len,
            history->runs->len);
}

static int32_t regression_finish(struct pav_instance *self)
{
    struct regression *regression = self->state;
    history_link(&regression->history);
    if (*regression->omitted_spans > 0)
        pav_log(self, PAV_LOG_WARNING,
                "only the first %u different steps were compared; move what varies from the "
                "messages into extras",
                regression->history.steps->len);
    if (regression->history.runs->len == 1)
        pictures_waterfall(self, regression->bars, pav_option_int(self, "max-bars"));
    else if (regression->history.runs->len > 1)
        compare_runs(self, &regression->history);
    return PAV_OK;
}

static void regression_destroy(struct pav_instance *self)
{
    struct regression *regression = self->state;
    g_array_unref(regression->bars);
    g_string_chunk_free(regression->extras);
    history_clear(&regression->history);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "confidence", .type = PAV_OPTION_FLOAT, .flags = PAV_OPTION_PERCENT,
                   .fallback = "99", .minimum = "50", .maximum = "100",
                   .help =
                       "The chance, in per cent, that a history with no slowdown gives no finding"),
        PAV_OPTION(.name = "min-slowdown", .type = PAV_OPTION_FLOAT, .flags = PAV_OPTION_PERCENT,
                   .fallback = "10", .minimum = "0.1",
                   .help = "The least slowdown that counts, in per cent of the step"),
        PAV_OPTION(.name = "min-time", .type = PAV_OPTION_DURATION, .fallback = "1ms",
                   .help = "The least slowdown that counts, as a time"),
        PAV_OPTION(.name = "noise", .type = PAV_OPTION_FLOAT, .flags = PAV_OPTION_PERCENT,
                   .fallback = "5", .minimum = "0",
                   .help = "The noise to assume, in per cent, until a step has 14 runs of its own"),
        PAV_OPTION(.name = "recent", .type = PAV_OPTION_INT, .fallback = "0", .minimum = "0",
                   .maximum = "1000000000",
                   .help = "Report only what began in this many of the latest runs; 0 for all"),
        PAV_OPTION(.name = "structure", .type = PAV_OPTION_BOOL, .fallback = "true",
                   .help = "Report steps that appeared or vanished"),
        PAV_OPTION(.name = "max-bars", .type = PAV_OPTION_INT, .fallback = "60", .minimum = "0",
                   .maximum = "2000", .help = "How many of a single run's longest spans to draw"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "regression",
        .summary = "Finds the step that got slower over a history of runs, and when",
        .options = options,
        .state_size = sizeof(struct regression),
        .create = regression_create,
        .bind = regression_bind,
        .consume = regression_consume,
        .finish = regression_finish,
        .destroy = regression_destroy,
    };
    return &plugin;
}
