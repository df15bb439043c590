#include "run/findings.h"

#include "base/message.h"
#include "base/sized.h"
#include "run/delivery.h"
#include "run/groups.h"
#include "run/history.h"
#include "run/queue.h"
#include "run/row.h"

enum { MOST_WAITING = 16384 };

static void copy_finding(struct result *result, const struct pav_finding *given)
{
    static const char *const no_names[] = {NULL};
    struct pool *pool = &result->pool;
    struct pav_finding *finding = &result->finding;
    sized_copy(finding, sizeof *finding, given);
    struct pav_detail *details =
        finding->n_details ? pool_new(pool, struct pav_detail, finding->n_details) : NULL;
    for (uint32_t i = 0; i < finding->n_details; i++) {
        const struct pav_detail *detail = &finding->details[i];
        details[i] =
            (struct pav_detail){pool_text(pool, detail->name), pool_text(pool, detail->unit),
                                pool_value(pool, detail->value)};
    }
    finding->details = details;
    finding->message = pool_text(pool, finding->message);
    finding->limit = pool_value(pool, finding->limit);
    finding->event = pool_text(pool, finding->event);
    finding->field = pool_text(pool, finding->field);
    finding->unit = pool_text(pool, finding->unit);
    finding->value = pool_value(pool, finding->value);
    finding->key = pool_value(pool, finding->key);

    const struct detector *detector = result->detector;
    finding->detector = detector->instance.self.name;
    finding->rule = detector->rule;
    finding->description = detector->description;
    finding->severity =
        detector->severity ? detector->severity : pool_text(pool, finding->severity);
    finding->actions = (const char *const *)detector->action_names->pdata;
    finding->by = detector->instance.self.by;
    finding->keys = finding->shown = no_names;
    finding->history = NULL;
    finding->n_history = 0;
    finding->unix_time = finding->since = 0;
    finding->state = PAV_STATE_NONE;
    finding->n_annotations = 0;
    finding->annotations = NULL;
}

static void complete_from_row(struct result *result)
{
    struct pav_finding *finding = &result->finding;
    const struct pav_row *row = finding->row;
    const struct binding *binding = row_binding(row);
    int32_t subject = binding->subject;
    if (!finding->time)
        finding->time = row->time;
    if (!finding->event)
        finding->event = row->event->name;
    if (!finding->value.kind && subject >= 0) {
        finding->field = row->event->fields[subject]->name;
        finding->unit = row->event->fields[subject]->unit;
        finding->value = row->values[subject];
    }
    struct pav_value keys[PAV_MAX_KEYS];
    for (uint32_t i = 0; i < binding->n_keys; i++)
        keys[i] = row->values[binding->keys[i]];
    if (!finding->key.kind && binding->n_keys > 0)
        finding->key = groups_label(&result->pool, binding, keys);
    finding->keys = binding->key_names;
    finding->shown = (const char *const *)binding->shown_names->pdata;
}

/* Those about a source's batch are bounded by it, and have to stay together to be sorted. */
static void add_to_reported(struct result *result, bool is_derived)
{
    struct graph *graph = result->detector->instance.graph;
    g_ptr_array_add(graph->reported, result);
    graph->n_derived += is_derived;
    if (graph->n_derived >= MOST_WAITING)
        findings_flush(graph);
}

static bool is_of_detector(const struct pav_row *row)
{
    return as_detector(row_binding(row)->event->provider);
}

void host_report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                 const struct pav_finding *given)
{
    struct detector *detector = as_detector(instance_of(self));
    if (detector->instance.graph->cut || detector->instance.implied)
        return;
    struct result *result = result_new(detector);
    struct pav_finding *finding = &result->finding;
    copy_finding(result, given);
    if (batch && !delivery_report(batch, row, result)) {
        result_unref(result);
        return;
    }
    if (batch)
        finding->row = result->row = host_retain(self, batch, row);
    else if (finding->row)
        result->row = row_ref(finding->row);
    if (finding->row)
        complete_from_row(result);
    add_to_reported(result, !batch || is_of_detector(finding->row));
}

static struct result *result_of_row(struct detector *detector, enum result_kind kind,
                                    const struct pav_finding *given)
{
    struct result *result = result_new(detector);
    copy_finding(result, given);
    result->kind = kind;
    result->row = given->row;
    complete_from_row(result);
    return result;
}

void findings_resolve(struct detector *detector, const struct pav_row *row, int64_t time,
                      int64_t since, const char *reason)
{
    struct pav_finding given = {.size = sizeof given, .message = reason, .row = row, .time = time};
    struct result *result = result_of_row(detector, RESULT_RESOLVED, &given);
    result->finding.state = PAV_STATE_RESOLVED;
    result->finding.since = since;
    add_to_reported(result, !reason && is_of_detector(row));
}

void findings_measure(const struct pav_row *row)
{
    struct pav_finding given = {.size = sizeof given, .row = row};
    add_to_reported(
        result_of_row(as_detector(row_binding(row)->input->owner), RESULT_MEASUREMENT, &given),
        is_of_detector(row));
}

/* Small differences are only the time between reading the two clocks. */
static void notice_clock_step(struct graph *graph)
{
    int64_t elapsed = pav_now() - graph->run.origin;
    int64_t step = g_get_real_time() * PAV_MICROSECOND - graph->run.origin_unix - elapsed;
    if (ABS(step - graph->clock_step) > PAV_SECOND)
        graph->clock_step = step;
}

static int64_t unix_time_of(const struct graph *graph, const struct pav_finding *finding)
{
    const struct pav_run *run = &graph->run;
    if (!finding->row && !finding->time)
        return run->flags & PAV_RUN_LIVE ? g_get_real_time() * PAV_MICROSECOND : 0;
    if (!run->origin_unix || (finding->row && (finding->row->event->flags & PAV_EVENT_UNTIMED)))
        return 0;
    return (int64_t)((uint64_t)finding->time - run->origin + run->origin_unix + graph->clock_step);
}

static void send(struct result *result)
{
    struct detector *detector = result->detector;
    result->finding.unix_time = unix_time_of(detector->instance.graph, &result->finding);
    pav_count(&detector->findings, result->kind == RESULT_FINDING);
    FOR_EACH (struct action, action, detector->actions)
        queue_add_finding(action, result);
}

void findings_announce(struct detector *detector, struct action *action, const struct pav_row *row,
                       int64_t time, int64_t since)
{
    struct pav_finding given = {.size = sizeof given,
                                .message = "it was firing before the reload",
                                .row = row,
                                .time = time};
    struct result *result = result_of_row(detector, RESULT_FINDING, &given);
    result->finding.state = PAV_STATE_FIRING;
    result->finding.since = since;
    result->finding.unix_time = unix_time_of(detector->instance.graph, &result->finding);
    queue_add_finding(action, result);
    result_unref(result);
}

static int compare_times(const void *first, const void *second)
{
    int64_t a = (*(struct result *const *)first)->finding.time;
    int64_t b = (*(struct result *const *)second)->finding.time;
    return (a > b) - (a < b);
}

static void sort_by_time(GPtrArray *results)
{
    for (guint i = 1; i < results->len; i++) {
        if (compare_times(&results->pdata[i - 1], &results->pdata[i]) > 0) {
            g_ptr_array_sort(results, compare_times);
            return;
        }
    }
}

void findings_flush(struct graph *graph)
{
    if (graph->reported->len > 0)
        wipe_progress();
    if (graph->reported->len > 0 && (graph->run.flags & PAV_RUN_LIVE))
        notice_clock_step(graph);
    sort_by_time(graph->reported);
    const struct detector *stopper = NULL;
    int64_t stop_time = 0;
    FOR_EACH (struct result, result, graph->reported) {
        struct detector *detector = result->detector;
        /* Other rules still get to speak of the very event that stopped the run. */
        if (!graph->cut || (stopper && detector != stopper && result->finding.time == stop_time))
            send(result);
        if (graph->cut && !stopper) {
            stopper = detector;
            stop_time = result->finding.time;
        }
        result_unref(result);
    }
    g_ptr_array_set_size(graph->reported, 0);
    graph->n_derived = 0;
    FOR_EACH (struct action, action, graph->actions)
        queue_wake(action);
}

static const char *const *copy_names(struct pool *pool, const char *const *names, uint32_t count)
{
    const char **copy = pool_new(pool, const char *, count + 1);
    for (uint32_t i = 0; names && i < count; i++)
        copy[i] = pool_text(pool, names[i]);
    return copy;
}

void host_publish(struct pav_instance *self, const struct pav_table *given)
{
    struct detector *detector = as_detector(instance_of(self));
    struct result *result = result_new(detector);
    struct pool *pool = &result->pool;
    struct pav_table *table = &result->table;
    sized_copy(table, sizeof *table, given);
    table->name = pool_text(pool, table->name);
    table->title = pool_text(pool, table->title);
    table->view = pool_text(pool, table->view);
    table->columns = copy_names(pool, table->columns, table->n_columns);
    table->units = copy_names(pool, table->units, table->n_columns);
    table->detector = self->name;
    table->actions = (const char *const *)detector->action_names->pdata;
    struct pav_value *values = pool_new(pool, struct pav_value, table->n_rows * table->n_columns);
    for (uint64_t i = 0; i < table->n_rows * table->n_columns; i++)
        values[i] = pool_value(pool, table->values[i]);
    table->values = values;

    findings_flush(detector->instance.graph);
    FOR_EACH (struct action, action, detector->actions)
        queue_add_table(action, result);
    result_unref(result);
}
