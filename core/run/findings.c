#include "run/findings.h"

#include "message.h"
#include "run/dispatch.h"
#include "run/groups.h"
#include "run/history.h"
#include "run/queue.h"
#include "run/row.h"

enum { MOST_WAITING = 4096 };

static struct result *result_new(struct instance *detector)
{
    struct result *result = g_new(struct result, 1);
    *result = (struct result){.references = 1, .detector = detector};
    return result;
}

void result_unref(struct result *result)
{
    if (atomic_fetch_sub(&result->references, 1) > 1)
        return;
    row_unref(result->row);
    pool_clear(&result->pool);
    g_free(result);
}

size_t result_weight(const struct result *result)
{
    return sizeof *result + result->pool.bytes + (result->row ? row_weight(result->row) : 0);
}

static void copy_finding(struct result *result, const struct pav_finding *given)
{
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

    const struct instance *detector = result->detector;
    finding->detector = detector->self.name;
    finding->rule = detector->rule;
    finding->description = detector->description;
    finding->severity =
        detector->severity ? detector->severity : pool_text(pool, finding->severity);
    finding->actions = (const char *const *)detector->action_names->pdata;
    finding->by = detector->self.by;
    finding->history = NULL;
    finding->n_history = 0;
}

static void complete_from_row(struct pav_finding *finding)
{
    const struct pav_row *row = finding->row;
    const struct binding *binding = row_binding(row);
    int32_t subject = g_array_index(binding->columns, int32_t, 0);
    if (!finding->time)
        finding->time = row->time;
    if (!finding->event)
        finding->event = row->event->name;
    if (!finding->value.kind && subject >= 0) {
        finding->field = row->event->fields[subject]->name;
        finding->unit = row->event->fields[subject]->unit;
        finding->value = row->values[subject];
    }
    if (!finding->key.kind && binding->by >= 0)
        finding->key = row->values[binding->by];
}

void host_report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                 const struct pav_finding *given)
{
    struct instance *detector = instance_of(self);
    struct graph *graph = detector->graph;
    if (graph->cut || detector->implied)
        return;
    struct result *result = result_new(detector);
    struct pav_finding *finding = &result->finding;
    copy_finding(result, given);
    if (batch) {
        const struct pick *pick = dispatch_trace(detector, batch, row);
        finding->history =
            history_copy(pick->binding->input, pick->group, &result->pool, &finding->n_history);
        finding->row = result->row = host_retain(self, batch, row);
    } else if (finding->row) {
        result->row = row_ref(finding->row);
    }
    if (finding->row)
        complete_from_row(finding);
    g_ptr_array_add(graph->reported, result);
    /* Those of a batch are bounded by it, and have to stay together to be sorted. */
    if (!batch && graph->reported->len >= MOST_WAITING)
        findings_flush(graph);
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
    sort_by_time(graph->reported);
    const struct instance *stopper = NULL;
    int64_t stop_time = 0;
    FOR_EACH (struct result, result, graph->reported) {
        struct instance *detector = result->detector;
        /* Other rules still get to speak of the very event that stopped the run. */
        if (!graph->cut || (stopper && detector != stopper && result->finding.time == stop_time)) {
            pav_count(&detector->findings, 1);
            FOR_EACH (struct instance, action, detector->actions)
                queue_add_finding(action, result);
        }
        if (graph->cut && !stopper) {
            stopper = detector;
            stop_time = result->finding.time;
        }
        result_unref(result);
    }
    g_ptr_array_set_size(graph->reported, 0);
    FOR_EACH (struct instance, action, graph->actions)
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
    struct instance *detector = instance_of(self);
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
    table->actions = (const char *const *)instance_of(self)->action_names->pdata;
    struct pav_value *values = pool_new(pool, struct pav_value, table->n_rows * table->n_columns);
    for (uint64_t i = 0; i < table->n_rows * table->n_columns; i++)
        values[i] = pool_value(pool, table->values[i]);
    table->values = values;

    findings_flush(detector->graph);
    FOR_EACH (struct instance, action, detector->actions)
        queue_add_table(action, result);
    result_unref(result);
}
