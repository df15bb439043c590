/* Says what a thread did during a slow call. */
#include "common/output/console.h"
#include "common/output/finding-text.h"
#include "explanation.h"
#include "reasons.h"

enum { USUAL_CALLS = 255, MAX_HELD = 16384 };

struct why {
    struct console console; /* First, since its callbacks take the state for one. */
    struct history history;
    struct reasons *reasons;
    GQueue held;         /* Findings that wait for the timeline to catch up with them. */
    GHashTable *endings; /* By held finding: the text of those that were resolved after it. */
    GHashTable *warned;  /* Detectors whose findings cannot be explained. */
    int64_t last_news;
};

/* The time that a finding is about. */
struct call_span {
    int32_t tid;
    int64_t from, to;
};

/* Returns what the finding lacks, or NULL. */
static const char *locate(const struct pav_finding *finding, struct call_span *call)
{
    const struct pav_row *row = finding->row;
    if (!row || row->event->window)
        return "they sum up many calls; use `why` with a rule on single ones, such as "
               "latency(func:NAME) > 50ms";
    const struct pav_field *field = finding_field(finding, "duration");
    const struct pav_value *duration = pav_row_field(row, "duration");
    const struct pav_value *tid = pav_row_role(row, PAV_ROLE_TID);
    bool is_time = field && (!field->unit || strcmp(field->unit, "ns") == 0);
    if (!is_time || !pav_is_number(duration) || !(pav_to_double(duration) >= 1))
        return "they have no duration; use `why` with a rule such as latency(func:NAME) > 50ms";
    if (tid->kind != PAV_INT && tid->kind != PAV_UINT)
        return "they name no thread";
    int64_t length = (int64_t)MIN(pav_to_double(duration), (double)(INT64_MAX / 1024));
    int64_t from = row->event->flags & PAV_EVENT_AT_START ? row->time : row->time - length;
    *call = (struct call_span){(int32_t)CLAMP(tid->as.i, 0, INT32_MAX), from, from + length};
    return NULL;
}

static int compare_values(const void *one, const void *other)
{
    double a = ((const struct pav_point *)one)->value, b = ((const struct pav_point *)other)->value;
    return (a > b) - (a < b);
}

/* The median of the calls before. Those of a glob are of different kinds, and the ages that
 * `pending` reports are no calls' lengths. */
static int64_t usual_duration(const struct pav_finding *finding)
{
    bool is_mixed = finding->rule && strpbrk(finding->rule, "*?") && !finding->by;
    if (finding->n_history < 2 || g_strcmp0(finding->field, "duration") != 0 || is_mixed ||
        !g_str_has_prefix(finding->event, "latency("))
        return 0;
    size_t count = finding->n_history - 1;
    g_autofree struct pav_point *points = g_memdup2(finding->history, count * sizeof *points);
    qsort(points, count, sizeof *points, compare_values);
    double median = points[(count - 1) / 2].value;
    /* A source need not send the quick calls at all. */
    bool is_quick = !pav_is_number(&finding->limit) || median < pav_to_double(&finding->limit);
    return is_quick ? (int64_t)median : 0;
}

/* ---- Findings -------------------------------------------------------------------------------- */

static bool is_printed_by_another(const struct pav_finding *finding)
{
    return g_strv_contains(finding->actions, "alert") || g_strv_contains(finding->actions, "stack");
}

static void print(struct pav_instance *self, struct printout *printout,
                  const struct pav_finding *finding, const struct explanation *explanation)
{
    struct console *console = self->state;
    if (console->oneline) {
        if (!is_printed_by_another(finding))
            finding_put_line(printout, finding, self->run->origin, NULL);
        return;
    }
    finding_put_headline(printout, finding, self->run->origin);
    if (!is_printed_by_another(finding))
        finding_put_context(printout, finding);
    if (explanation)
        explanation_put_parts(printout, explanation);
    printout_end_line(printout);
}

static int32_t admit_and_print(struct pav_instance *self, const struct pav_finding *finding,
                               const struct explanation *explanation)
{
    struct why *why = self->state;
    struct console *console = &why->console;
    g_autofree char *reason = part_describe(part_at(explanation->parts, 0));
    bool is_shown =
        reasons_add(why->reasons, finding->detector, reason, explanation->to - explanation->from,
                    console->oneline || finding->state ? 0 : pav_option_int(self, "repeats"));
    pav_count(is_shown ? console->printed : console->suppressed, 1);
    if (is_shown)
        print(self, &console->printout, finding, explanation);
    return console_commit(console);
}

static int32_t explain(struct pav_instance *self, const struct pav_finding *finding,
                       struct call_span call)
{
    struct why *why = self->state;
    g_autoptr(GArray) parts = account_for(&why->history, call.tid, call.from, call.to);
    struct explanation explanation = {&why->history, call.from, call.to, usual_duration(finding),
                                      parts};
    g_autofree char *sentence = explanation_sentence(&explanation);
    g_autoptr(GString) json = g_string_new(NULL);
    explanation_put_json(json, &explanation);
    self->host->annotate(self, finding,
                         &(struct pav_annotation){.size = sizeof(struct pav_annotation),
                                                  .name = "why",
                                                  .text = sentence,
                                                  .json = json->str});
    return admit_and_print(self, finding, &explanation);
}

static int32_t pass_on(struct pav_instance *self, const struct pav_finding *finding,
                       const char *lack)
{
    struct why *why = self->state;
    pav_count(self->host->counter(self, "unexplained"), 1);
    if (g_hash_table_add(why->warned, g_strdup(finding->detector)))
        pav_log(self, PAV_LOG_WARNING, "cannot explain the findings of %s: %s", finding->detector,
                lack);
    if (!is_printed_by_another(finding) && console_admit(&why->console, finding, NULL))
        print(self, &why->console.printout, finding, NULL);
    return console_commit(&why->console);
}

/* Explains those that the timeline has reached or, with `all`, makes do with what is known. */
static int32_t release_held(struct pav_instance *self, bool all)
{
    struct why *why = self->state;
    int32_t status = PAV_OK;
    for (const struct pav_finding *finding;
         status == PAV_OK && (finding = g_queue_peek_head(&why->held));) {
        struct call_span call = {0};
        locate(finding, &call);
        if (!all && why->held.length < MAX_HELD && !history_has_reached(&why->history, call.to))
            break;
        status = explain(self, g_queue_pop_head(&why->held), call);
        const char *endings = g_hash_table_lookup(why->endings, finding);
        g_string_append(why->console.printout.text, endings ? endings : "");
        g_hash_table_remove(why->endings, finding);
        self->host->release(self, finding);
    }
    return status;
}

static int32_t why_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct why *why = self->state;
    struct call_span call;
    const char *lack = locate(finding, &call);
    if (!lack && !why->history.is_provided)
        lack = "that takes a live target, or a perf.data with the scheduler's events";
    if (lack)
        return pass_on(self, finding, lack);
    /* A recording's waits are all known by the time that a finding comes. */
    if (!(self->run->flags & PAV_RUN_LIVE) && call.to <= finding->time)
        return explain(self, finding, call);
    self->host->hold(self, finding);
    g_queue_push_tail(&why->held, (void *)finding);
    return release_held(self, false);
}

/* It may come while the finding that it ends is still being held. */
static int32_t why_resolved(struct pav_instance *self, const struct pav_finding *finding)
{
    struct why *why = self->state;
    if (is_printed_by_another(finding))
        return PAV_OK;
    void *last_held = g_queue_peek_tail(&why->held);
    struct printout printout = why->console.printout;
    if (last_held)
        printout.text = g_string_new(g_hash_table_lookup(why->endings, last_held));
    print(self, &printout, finding, NULL);
    if (last_held)
        g_hash_table_insert(why->endings, last_held, g_string_free(printout.text, FALSE));
    return console_commit(&why->console);
}

static int32_t why_row(struct pav_instance *self, const struct pav_row *row)
{
    struct why *why = self->state;
    history_row(&why->history, row);
    return release_held(self, false);
}

/* ---- The instance ---------------------------------------------------------------------------- */

static int32_t why_create(struct pav_instance *self)
{
    struct why *why = self->state;
    why->reasons = reasons_new();
    why->endings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    why->warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    history_init(&why->history, self, pav_option_int(self, "history"), history_memory_option(self));
    self->host->need_history(self, USUAL_CALLS + 1);
    return console_create(self);
}

static int32_t why_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                        int32_t field)
{
    history_bind(&((struct why *)self->state)->history, input);
    return PAV_OK;
}

static void why_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    history_lost(&((struct why *)self->state)->history, loss);
    console_lost(self, loss);
}

static int32_t why_tick(struct pav_instance *self)
{
    struct why *why = self->state;
    if (release_held(self, false) != PAV_OK)
        return PAV_ERROR;
    int64_t now = pav_now();
    why->last_news = why->last_news ? why->last_news : now;
    if (self->run->flags & PAV_RUN_LIVE && now - why->last_news >= why->console.interval) {
        why->last_news = now;
        reasons_put_news(why->reasons, &why->console.printout);
    }
    return console_commit(&why->console) == PAV_OK ? console_tick(self) : PAV_ERROR;
}

static int32_t why_finish(struct pav_instance *self)
{
    struct why *why = self->state;
    if (release_held(self, true) != PAV_OK)
        return PAV_ERROR;
    if (!why->console.oneline)
        reasons_put_table(why->reasons, &why->console.printout);
    return console_finish(self);
}

static void why_destroy(struct pav_instance *self)
{
    struct why *why = self->state;
    g_queue_clear(&why->held);
    g_clear_pointer(&why->endings, g_hash_table_unref);
    g_clear_pointer(&why->warned, g_hash_table_unref);
    reasons_free(why->reasons);
    history_clear(&why->history);
    console_destroy(self);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "repeats", .type = PAV_OPTION_INT, .fallback = "1", .minimum = "0",
               .help = "How many calls with one reason to print before only counting them; 0 "
                       "prints all"),
    PAV_OPTION(.name = "interval", .type = PAV_OPTION_DURATION, .fallback = "10s", .minimum = "1ms",
               .help = "After that, how often to print the counts"),
    PAV_OPTION(.name = "history", .type = PAV_OPTION_DURATION, .fallback = "60s", .minimum = "1s",
               .help = "How far back a call can be explained. A single wait may be longer"),
    HISTORY_OPTION_MEMORY,
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_ANNOTATES | PAV_PLUGIN_SPARSE_HISTORY,
        .name = "why",
        .summary = "Says what a slow call's thread ran, what it waited for, and who woke it",
        .options = options,
        .state_size = sizeof(struct why),
        .create = why_create,
        .start = console_start,
        .finish = why_finish,
        .destroy = why_destroy,
        .bind = why_bind,
        .lost = why_lost,
        .finding = why_finding,
        .resolved = why_resolved,
        .row = why_row,
        .tick = why_tick,
    };
    return &plugin;
}
