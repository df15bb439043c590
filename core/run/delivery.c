#include "run/delivery.h"

#include "graph/instance.h"
#include "query/expression.h"
#include "run/episodes.h"
#include "run/findings.h"
#include "run/groups.h"
#include "run/history.h"
#include "run/row.h"

/* A detector's working memory. It is never re-entered. */
struct delivery {
    const struct pav_batch *origin;
    struct pool *scratch;
    /* Those behind `batch`, with those that only the core follows. NULL for a range, */
    const struct pick *picks;
    uint32_t first; /* which starts at this row of the origin. */
    uint32_t n_followed;

    struct pav_batch batch;
    GPtrArray *own_columns;
    GPtrArray *columns; /* Those, or the origin's. */
    uint16_t pick_numbers[PAV_BATCH_ROWS];
    int64_t times[PAV_BATCH_ROWS];
    uint32_t inputs[PAV_BATCH_ROWS];
    uint32_t groups[PAV_BATCH_ROWS];
    const struct pav_event *events[PAV_BATCH_ROWS];
};

static struct delivery *begin_delivery(struct detector *detector, const struct pav_batch *origin,
                                       struct pool *scratch)
{
    struct pool *pool = &detector->instance.buffers;
    if (!detector->delivery) {
        detector->delivery = pool_new(pool, struct delivery, 1);
        detector->delivery->own_columns = pool_list(pool);
        detector->delivery->columns = pool_list(pool);
    }
    struct delivery *delivery = detector->delivery;
    FOR_EACH (const struct input, input, detector->instance.inputs)
        while (delivery->own_columns->len <= input->wants->len)
            g_ptr_array_add(delivery->own_columns,
                            pool_new(pool, struct pav_value, PAV_BATCH_ROWS));
    delivery->origin = origin;
    delivery->scratch = scratch;
    delivery->n_followed = 0;
    delivery->batch = (struct pav_batch){
        .size = sizeof delivery->batch,
        .times = delivery->times,
        .ids = delivery->inputs,
        .columns = (const struct pav_value *const *)delivery->own_columns->pdata,
        .events = delivery->events,
        .groups = delivery->groups,
        .repeats = origin->repeats,
    };
    return delivery;
}

static void consume(struct detector *detector)
{
    struct instance *instance = &detector->instance;
    if (detector->delivery->batch.n_rows > 0)
        instance_supervise(instance, instance_call(instance, consume, &detector->delivery->batch));
    detector->delivery->batch.n_rows = 0;
}

/* ---- Picks ----------------------------------------------------------------------------------- */

/* Returns false if the row has no value. */
static bool follow_value(const struct delivery *delivery, const struct pick *pick)
{
    const struct binding *binding = pick->binding;
    const struct pav_expression *subject = binding->columns->pdata[0];
    struct row_context context = {delivery->origin, pick->row, delivery->scratch};
    if (binding_is_measured(binding))
        findings_measure(row_without_stack(binding, delivery->origin, pick->row));
    if (delivery->origin->flags & PAV_BATCH_INTERIM)
        return false;
    struct pav_value value = subject ? expression_value(subject, &context) : pav_none();
    if (input_has_history(binding->input) && pav_is_number(&value))
        history_add(binding->input, pick->history_group,
                    (struct pav_point){delivery->origin->times[pick->row], pav_to_double(&value)});
    return !subject || value.kind != PAV_NONE;
}

/* Catches up with the detector, which has passed over these picks without a report. */
static void follow_until(struct delivery *delivery, uint32_t end)
{
    for (; delivery->n_followed < end; delivery->n_followed++) {
        const struct pick *pick = &delivery->picks[delivery->n_followed];
        if (binding_is_followed(pick->binding) && follow_value(delivery, pick) &&
            input_has_for(pick->binding->input))
            episodes_break(pick->binding,
                           &(struct row_context){delivery->origin, pick->row, delivery->scratch});
    }
}

static void number_groups(struct pick *pick, const struct row_context *context, bool passes)
{
    const struct binding *binding = pick->binding;
    struct pav_value keys[PAV_MAX_KEYS];
    groups_read_keys(binding, context, keys);
    if (input_has_history(binding->input))
        pick->history_group = groups_number(binding, keys, true);
    if (passes && !(binding->input->flags & PAV_INPUT_UNGROUPED))
        pick->group = groups_number(binding, keys, false);
}

bool delivery_is_plain(const struct binding *binding)
{
    return !binding_is_followed(binding) &&
           (binding->n_keys == 0 || (binding->input->flags & PAV_INPUT_UNGROUPED));
}

/* If the core follows the values, rows have been selected that the detector does not take. */
static bool is_only_followed(const struct binding *binding, const struct row_context *context)
{
    return (context->batch->flags & PAV_BATCH_INTERIM) ||
           (binding->limit && input_applies_limit(binding->input) &&
            !expression_holds(binding->limit, context));
}

static inline struct pav_value value_of(const struct pav_expression *column,
                                        const struct row_context *context)
{
    if (column && column->kind == PAV_EXPRESSION_FIELD)
        return context->batch->columns[column->field][context->row];
    return column ? expression_value(column, context) : pav_none();
}

void deliver_picks(struct detector *detector, const struct pav_batch *batch, struct pick *picks,
                   uint32_t count, struct pool *scratch)
{
    struct delivery *delivery = begin_delivery(detector, batch, scratch);
    struct pav_value *const *columns = (struct pav_value *const *)delivery->own_columns->pdata;
    struct row_context context = {.batch = batch, .scratch = scratch};
    const struct binding *binding = NULL;
    bool is_followed = false, any_followed = false;
    uint32_t n = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || picks[i].binding != binding) {
            binding = picks[i].binding;
            any_followed |= is_followed = binding_is_followed(binding);
        }
        context.row = picks[i].row;
        bool passes = !is_followed || !is_only_followed(binding, &context);
        if (binding->n_keys > 0 && !delivery_is_plain(binding))
            number_groups(&picks[i], &context, passes);
        if (!passes)
            continue;
        delivery->pick_numbers[n] = i;
        delivery->times[n] = batch->times[context.row];
        delivery->inputs[n] = binding->input->number;
        delivery->groups[n] = picks[i].group;
        delivery->events[n] = binding->view;
        for (guint column = 0, end = binding->columns->len; column < end; column++)
            columns[column][n] = value_of(binding->columns->pdata[column], &context);
        n++;
    }
    delivery->picks = picks;
    delivery->batch.n_rows = n;
    consume(detector);
    if (any_followed)
        follow_until(delivery, count);
}

/* ---- Ranges ---------------------------------------------------------------------------------- */

/* The field that is this column in all of the shares that have the column, or -1. */
static int64_t common_field(const struct share *shares, guint n_shares, guint column)
{
    int64_t field = -1;
    for (const struct share *share = shares; share < shares + n_shares; share++) {
        if (column >= share->binding->columns->len)
            continue;
        const struct pav_expression *value = share->binding->columns->pdata[column];
        if (!value || value->kind != PAV_EXPRESSION_FIELD || (field >= 0 && value->field != field))
            return -1;
        field = value->field;
    }
    return field;
}

static void fill_column(const struct delivery *delivery, const struct share *share, guint column)
{
    const struct pav_expression *value = share->binding->columns->pdata[column];
    struct pav_value *cells = delivery->own_columns->pdata[column];
    const uint16_t *row = share->selection.rows, *end = row + share->selection.count;
    const uint32_t first = delivery->first;
    if (!value) {
        for (; row < end; row++)
            cells[*row - first] = pav_none();
    } else if (value->kind == PAV_EXPRESSION_FIELD) {
        for (const struct pav_value *source = delivery->origin->columns[value->field]; row < end;
             row++)
            cells[*row - first] = source[*row];
    } else {
        for (; row < end; row++)
            cells[*row - first] = expression_value(
                value, &(struct row_context){delivery->origin, *row, delivery->scratch});
    }
}

static void fill_origins(struct delivery *delivery, const struct share *share)
{
    const uint32_t first = delivery->first, input = share->binding->input->number;
    const struct pav_event *view = share->binding->view;
    for (uint32_t i = 0, count = share->selection.count; i < count; i++) {
        uint32_t place = share->selection.rows[i] - first;
        delivery->inputs[place] = input;
        delivery->events[place] = view;
    }
}

void deliver_range(struct detector *detector, const struct pav_batch *batch, uint32_t from,
                   uint32_t to, const struct share *shares, guint n_shares, struct pool *scratch)
{
    static const uint32_t no_groups[PAV_BATCH_ROWS];
    struct delivery *delivery = begin_delivery(detector, batch, scratch);
    delivery->picks = NULL;
    delivery->first = from;
    g_ptr_array_set_size(delivery->columns, (gint)delivery->own_columns->len);
    FOR_EACH (struct pav_value, own, delivery->own_columns) {
        int64_t field = common_field(shares, n_shares, own_index);
        delivery->columns->pdata[own_index] =
            field < 0 ? own : (void *)(batch->columns[field] + from);
        for (guint i = 0; field < 0 && i < n_shares; i++)
            if (own_index < shares[i].binding->columns->len)
                fill_column(delivery, &shares[i], own_index);
    }
    for (guint i = 0; i < n_shares; i++)
        fill_origins(delivery, &shares[i]);
    delivery->batch.n_rows = to - from;
    delivery->batch.times = batch->times + from;
    delivery->batch.columns = (const struct pav_value *const *)delivery->columns->pdata;
    delivery->batch.groups = no_groups;
    consume(detector);
}

/* ---- Back to the origin ---------------------------------------------------------------------- */

static struct pick pick_of(const struct detector *detector, const struct pav_batch *batch,
                           uint32_t row)
{
    const struct instance *instance = &detector->instance;
    const struct delivery *delivery = detector->delivery;
    if (!delivery || batch != &delivery->batch || row >= batch->n_rows)
        g_error("%s used a row that is not in the batch that it is consuming", instance->self.name);
    if (delivery->picks)
        return delivery->picks[delivery->pick_numbers[row]];
    struct pick pick = {.row = delivery->first + row};
    const struct event *event = graph_event(instance->graph, delivery->origin->ids[pick.row]);
    const struct input *input = instance->inputs->pdata[delivery->inputs[row]];
    FOR_EACH (const struct binding, binding, event->bindings)
        pick.binding = binding->input == input ? binding : pick.binding;
    return pick;
}

bool delivery_report(const struct pav_batch *batch, uint32_t row, struct result *result)
{
    struct delivery *delivery = result->detector->delivery;
    struct pav_finding *finding = &result->finding;
    struct pick pick = pick_of(result->detector, batch, row);
    if (!binding_is_followed(pick.binding))
        return true;
    follow_until(delivery, delivery->pick_numbers[row]);
    bool is_first_report = delivery->n_followed == delivery->pick_numbers[row];
    if (is_first_report)
        follow_value(delivery, &delivery->picks[delivery->n_followed++]);
    if (input_has_for(pick.binding->input)) {
        struct row_context context = {delivery->origin, pick.row, delivery->scratch};
        if (!is_first_report || !episodes_extend(pick.binding, &context, &finding->since))
            return false;
        finding->state = PAV_STATE_FIRING;
    }
    finding->history =
        history_copy(pick.binding->input, pick.history_group, &result->pool, &finding->n_history);
    return true;
}

const struct pav_row *host_retain(struct pav_instance *self, const struct pav_batch *batch,
                                  uint32_t row)
{
    const struct detector *detector = as_detector(instance_of(self));
    struct pick pick = pick_of(detector, batch, row);
    return row_new(pick.binding, detector->delivery->origin, pick.row);
}
