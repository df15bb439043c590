#include "run/dispatch.h"

#include "instance.h"
#include "run/groups.h"
#include "run/history.h"
#include "run/queue.h"
#include "run/row.h"
#include "run/select.h"

/* An instance's working memory. Its own batch is built here, and it is never re-entered. */
struct delivery {
    GPtrArray *emitted_events;

    GArray *picks;
    GArray *unsorted;
    const struct pav_batch *origin;
    const struct pick
        *chunk; /* The picks behind `batch`, with those that only the history takes. */
    uint32_t n_in_history;

    struct pav_batch batch;
    struct rows {
        uint16_t pick[PAV_BATCH_ROWS];
        int64_t times[PAV_BATCH_ROWS];
        uint32_t inputs[PAV_BATCH_ROWS];
        uint32_t groups[PAV_BATCH_ROWS];
        const struct pav_event *events[PAV_BATCH_ROWS];
    } * rows;
    GPtrArray *columns;
};

static struct delivery *delivery_of(struct instance *instance)
{
    struct pool *pool = instance->graph->pool;
    if (!instance->delivery) {
        instance->delivery = pool_new(pool, struct delivery, 1);
        instance->delivery->emitted_events = pool_list(pool);
        instance->delivery->picks = pool_array(pool, sizeof(struct pick));
        instance->delivery->unsorted = pool_array(pool, sizeof(struct pick));
        instance->delivery->columns = pool_list(pool);
    }
    return instance->delivery;
}

/* Makes room without clearing it, and returns the first new element. */
static struct pick *extend(GArray *picks, guint *length, guint more)
{
    if (*length + more > picks->len)
        g_array_set_size(picks, *length + more);
    *length += more;
    return &g_array_index(picks, struct pick, *length - more);
}

/* A stable counting sort. */
static struct pick *sort_by_row(struct delivery *delivery, guint count, uint32_t from, uint32_t to)
{
    const struct pick *unsorted = (const struct pick *)delivery->unsorted->data;
    guint length = 0;
    struct pick *sorted = extend(delivery->picks, &length, count);
    uint32_t starts[PAV_BATCH_ROWS + 1];
    memset(starts + from, 0, (to - from + 1) * sizeof *starts);
    for (guint i = 0; i < count; i++)
        starts[unsorted[i].row + 1]++;
    for (uint32_t row = from + 1; row < to; row++)
        starts[row] += starts[row - 1];
    for (guint i = 0; i < count; i++)
        sorted[starts[unsorted[i].row]++] = unsorted[i];
    return sorted;
}

static struct pick *pick_rows(const struct link *link, const struct pav_batch *batch, uint32_t from,
                              uint32_t to, guint *count)
{
    struct delivery *delivery = delivery_of(link->consumer);
    guint contributors = 0;
    *count = 0;
    FOR_EACH (const struct binding, binding, link->bindings) {
        if (!select_occurs(binding->event))
            continue;
        struct selection selection;
        select_rows(binding, batch,
                    input_has_history(binding->input) ? binding->n_where : binding->tests->len,
                    &selection);
        if (selection.count == 0)
            continue;
        struct pick *picks = extend(delivery->unsorted, count, selection.count);
        for (uint32_t i = 0; i < selection.count; i++)
            picks[i] = (struct pick){.binding = binding, .row = selection.rows[i]};
        contributors++;
    }
    return contributors > 1 ? sort_by_row(delivery, *count, from, to)
                            : (struct pick *)delivery->unsorted->data;
}

static void record_history(struct delivery *delivery, uint32_t end)
{
    for (; delivery->n_in_history < end; delivery->n_in_history++) {
        const struct pick *pick = &delivery->chunk[delivery->n_in_history];
        int32_t subject = g_array_index(pick->binding->columns, int32_t, 0);
        if (subject < 0 || !input_has_history(pick->binding->input))
            continue;
        const struct pav_value *value = &delivery->origin->columns[subject][pick->row];
        if (pav_is_number(value))
            history_add(
                pick->binding->input, pick->group,
                (struct pav_point){delivery->origin->times[pick->row], pav_to_double(value)});
    }
}

static void make_room(struct instance *detector, struct delivery *delivery)
{
    struct pool *pool = detector->graph->pool;
    if (!delivery->rows)
        delivery->rows = pool_new(pool, struct rows, 1);
    FOR_EACH (const struct input, input, detector->inputs)
        while (delivery->columns->len <= input->wants->len)
            g_ptr_array_add(delivery->columns, pool_new(pool, struct pav_value, PAV_BATCH_ROWS));
}

/* Copies what the detector wants of the picks into its own batch, and returns the number of rows.
 */
static uint32_t gather(struct instance *detector, struct delivery *delivery, struct pick *picks,
                       uint32_t count)
{
    const struct pav_batch *origin = delivery->origin;
    struct pav_value *const *columns = (struct pav_value *const *)delivery->columns->pdata;
    struct rows *rows = delivery->rows;
    uint32_t n = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct binding *binding = picks[i].binding;
        uint32_t row = picks[i].row;
        if (binding->by >= 0)
            picks[i].group = groups_number(detector, &origin->columns[binding->by][row]);
        if (input_has_history(binding->input) && !select_is_required(binding, origin, row))
            continue;
        rows->pick[n] = i;
        rows->times[n] = origin->times[row];
        rows->inputs[n] = binding->input->number;
        rows->groups[n] = picks[i].group;
        rows->events[n] = &binding->event->public;
        const int32_t *fields = (const int32_t *)binding->columns->data;
        for (guint column = 0, end = binding->columns->len; column < end; column++)
            columns[column][n] =
                fields[column] < 0 ? pav_none() : origin->columns[fields[column]][row];
        n++;
    }
    return n;
}

static void deliver_to_detector(struct instance *detector, const struct pav_batch *batch,
                                struct pick *picks, uint32_t count)
{
    struct delivery *delivery = detector->delivery;
    make_room(detector, delivery);
    delivery->origin = batch;
    delivery->chunk = picks;
    delivery->n_in_history = 0;
    delivery->batch = (struct pav_batch){
        .size = sizeof delivery->batch,
        .n_rows = gather(detector, delivery, picks, count),
        .times = delivery->rows->times,
        .ids = delivery->rows->inputs,
        .columns = (const struct pav_value *const *)delivery->columns->pdata,
        .events = delivery->rows->events,
        .groups = delivery->rows->groups,
    };
    if (delivery->batch.n_rows > 0)
        instance_supervise(detector, instance_call(detector, consume, &delivery->batch));
    if (detector->needs_history)
        record_history(delivery, count);
    delivery->batch.n_rows = 0;
}

static void deliver(const struct link *link, const struct pav_batch *batch, uint32_t from,
                    uint32_t to)
{
    struct instance *consumer = link->consumer;
    guint count;
    struct pick *picks = pick_rows(link, batch, from, to, &count);
    if (instance_kind(consumer) == PAV_ACTION) {
        for (guint i = 0; i < count; i++)
            queue_add_row(consumer, row_new(picks[i].binding, batch, picks[i].row));
        return;
    }
    for (guint done = 0; done < count && !consumer->retired; done += PAV_BATCH_ROWS)
        deliver_to_detector(consumer, batch, picks + done, MIN(count - done, PAV_BATCH_ROWS));
}

void dispatch(struct instance *provider, const struct pav_batch *batch, uint32_t from, uint32_t to)
{
    GPtrArray *events = delivery_of(provider)->emitted_events;
    if (to > PAV_BATCH_ROWS || !select_begin(provider, batch, from, to, events)) {
        instance_supervise(
            provider,
            pav_fail(
                &provider->self,
                "the plugin emitted more than %d rows at once, or an id that it has not declared",
                PAV_BATCH_ROWS));
    } else {
        FOR_EACH (const struct link, link, provider->consumers)
            if (!link->consumer->retired)
                deliver(link, batch, from, to);
    }
    select_end(events);
}

static const struct pick *pick_of(const struct instance *detector, const struct pav_batch *batch,
                                  uint32_t row)
{
    const struct delivery *delivery = detector->delivery;
    if (!delivery || batch != &delivery->batch || row >= batch->n_rows)
        g_error("%s used a row that is not in the batch that it is consuming", detector->self.name);
    return &delivery->chunk[delivery->rows->pick[row]];
}

const struct pick *dispatch_trace(struct instance *detector, const struct pav_batch *batch,
                                  uint32_t row)
{
    const struct pick *pick = pick_of(detector, batch, row);
    if (detector->needs_history)
        record_history(detector->delivery, pick - detector->delivery->chunk + 1);
    return pick;
}

const struct pav_row *host_retain(struct pav_instance *self, const struct pav_batch *batch,
                                  uint32_t row)
{
    const struct pick *pick = pick_of(instance_of(self), batch, row);
    return row_new(pick->binding, instance_of(self)->delivery->origin, pick->row);
}
