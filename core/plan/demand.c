#include "plan/demand.h"

#include "plan/binding.h"
#include "query/filter.h"

struct filter {
    struct pav_filter public;
    GArray *clauses;
};

struct demand {
    struct filter rows;
    struct filter stacks;
    GArray *wanted;
    bool *is_wanted;
};

static const char *why_unfiltered(const struct binding *binding)
{
    const struct input *input = binding->input;
    const struct instance *owner = input->owner;
    const char *cause = "";
    if (binding->limit && input_has_history(input))
        cause = ", for the history that its actions show";
    else if (binding->limit && input_has_for(input))
        cause = ", as `for` has to see when the test stops holding";
    else if ((binding->limit && input_applies_limit(input)) || binding->where)
        cause = ", as only pavcore can work out its condition";
    else if (strcmp(owner->self.name, owner->plugin->name) != 0 && !owner->self.function)
        cause = pool_format(owner->graph->pool, " (%s)", owner->plugin->name);
    return pool_format(owner->graph->pool, "%s needs every event%s", owner->self.name, cause);
}

static void filter_admit(struct filter *filter, const struct binding *binding, bool with_limit)
{
    struct pool *pool = binding->input->owner->graph->pool;
    const GArray *clauses = filter_clauses(
        pool, expression_and(pool, binding->where, with_limit ? binding->limit : NULL));
    if (clauses)
        g_array_append_vals(filter->clauses, clauses->data, clauses->len);
    else if (!filter->public.reason)
        filter->public.reason = why_unfiltered(binding);
}

static const struct pav_filter *filter_publish(struct filter *filter, const struct pav_event *event)
{
    struct pav_filter *published = &filter->public;
    published->size = sizeof *published;
    published->clauses = (const struct pav_clause *)filter->clauses->data;
    published->n_clauses = published->reason ? 0 : filter->clauses->len;
    published->floor = NULL;
    for (uint32_t i = 0; i < event->n_fields && published->n_clauses > 0; i++)
        if (event->fields[i]->flags & PAV_FIELD_DEFAULT)
            published->floor = filter_floor(filter->clauses, i);
    return published->reason || published->n_clauses > 0 ? published : NULL;
}

/* Takes NULL. */
static void want_fields(struct demand *demand, const struct pav_expression *expression)
{
    if (!expression)
        return;
    if (expression->kind == PAV_EXPRESSION_FIELD && !demand->is_wanted[expression->field]) {
        demand->is_wanted[expression->field] = true;
        g_array_append_val(demand->wanted, expression->field);
    }
    want_fields(demand, expression->left);
    want_fields(demand, expression->right);
}

static void admit(struct demand *demand, struct binding *binding)
{
    const struct input *input = binding->input;
    bool rows_pass_limit = input_applies_limit(input) && !binding_is_followed(binding);
    enum admission rows = rows_pass_limit ? ADMITTED_ABOVE_LIMIT : ADMITTED_ALL;
    enum admission stacks = !binding_has_stacks(binding) ? ADMITTED_NONE
                            : binding->reads_stacks      ? rows
                                                         : ADMITTED_ABOVE_LIMIT;
    if (rows > binding->admitted_rows)
        filter_admit(&demand->rows, binding, rows == ADMITTED_ABOVE_LIMIT);
    if (stacks > binding->admitted_stacks)
        filter_admit(&demand->stacks, binding, stacks == ADMITTED_ABOVE_LIMIT);
    binding->admitted_rows = rows;
    binding->admitted_stacks = stacks;
}

static void want_columns(struct demand *demand, const struct binding *binding)
{
    for (guint i = 0; i < binding->columns->len; i++)
        want_fields(demand, binding->columns->pdata[i]);
    want_fields(demand, binding->where);
    want_fields(demand, binding->limit);
    want_fields(demand, binding->is_whole);
    for (uint32_t i = 0; i < binding->n_keys; i++)
        want_fields(demand, binding_column(binding, binding->keys[i]));
    FOR_EACH (const struct pav_expression, computed, binding->computed)
        want_fields(demand, computed);
    /* A provider need not gather a private field that is not wanted, as one after `show` is. */
    const struct pav_event *event = &binding->event->public;
    for (uint32_t i = 0; i < event->n_fields; i++)
        if (binding->named[i] && event->fields[i]->flags & PAV_FIELD_PRIVATE)
            want_fields(demand, binding_column(binding, (int32_t)i));
}

static struct demand *demand_of(struct event *event)
{
    struct pool *pool = event->provider->graph->pool;
    if (!event->demand) {
        event->demand = pool_new(pool, struct demand, 1);
        event->demand->rows.clauses = pool_array(pool, sizeof(struct pav_clause));
        event->demand->stacks.clauses = pool_array(pool, sizeof(struct pav_clause));
        event->demand->wanted = pool_array(pool, sizeof(uint32_t));
        event->demand->is_wanted = pool_new(pool, bool, event->public.n_fields);
    }
    return event->demand;
}

void demand_add(struct binding *binding)
{
    struct event *event = binding->event;
    if (event->final || !binding->accepted || binding_is_bystander(binding))
        return;
    struct demand *demand = demand_of(event);
    admit(demand, binding);
    want_columns(demand, binding);
    event->public.rows = filter_publish(&demand->rows, &event->public);
    event->public.stacks = filter_publish(&demand->stacks, &event->public);
    event->public.wanted = (const uint32_t *)demand->wanted->data;
    event->public.n_wanted = demand->wanted->len;
    if (binding_is_measured(binding) && event->public.window == PAV_WHOLE_RUN)
        event->public.interval = PAV_SECOND;
}
