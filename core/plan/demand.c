/* What a provider has to deliver of an event: which rows, which columns and which stacks. */
#include "plan/wiring.h"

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
    const struct instance *owner = binding->input->owner;
    const char *cause = "";
    if (binding->tests->len > 0)
        cause = ", for the history that its actions show";
    else if (strcmp(owner->self.name, owner->plugin->name) != 0 && !owner->self.function)
        cause = pool_format(owner->graph->pool, " (%s)", owner->plugin->name);
    return pool_format(owner->graph->pool, "%s needs every event%s", owner->self.name, cause);
}

static void filter_admit(struct filter *filter, const struct binding *binding, guint n_tests)
{
    struct pav_clause clause = {(const struct pav_test *)binding->tests->data, n_tests};
    g_array_append_val(filter->clauses, clause);
    if (n_tests == 0 && !filter->public.reason)
        filter->public.reason = why_unfiltered(binding);
}

static const struct pav_filter *filter_publish(struct filter *filter)
{
    filter->public.size = sizeof filter->public;
    filter->public.clauses = (const struct pav_clause *)filter->clauses->data;
    filter->public.n_clauses = filter->public.reason ? 0 : filter->clauses->len;
    return filter->clauses->len > 0 ? &filter->public : NULL;
}

static void want_field(struct demand *demand, int32_t field)
{
    if (field >= 0 && !demand->is_wanted[field]) {
        demand->is_wanted[field] = true;
        g_array_append_val(demand->wanted, field);
    }
}

static void add_binding(struct demand *demand, const struct binding *binding)
{
    const struct input *input = binding->input;
    filter_admit(&demand->rows, binding,
                 input_has_history(input) ? binding->n_where : binding->tests->len);
    if (input_has_stacks(input))
        filter_admit(&demand->stacks, binding, binding->tests->len);
    for (guint i = 0; i < binding->columns->len; i++)
        want_field(demand, g_array_index(binding->columns, int32_t, i));
    for (guint i = 0; i < binding->tests->len; i++)
        want_field(demand, (int32_t)g_array_index(binding->tests, struct pav_test, i).field);
    want_field(demand, binding->by);
}

void demand_update(struct event *event)
{
    struct pool *pool = event->provider->graph->pool;
    if (event->final)
        return;
    if (!event->demand) {
        event->demand = pool_new(pool, struct demand, 1);
        event->demand->rows.clauses = pool_array(pool, sizeof(struct pav_clause));
        event->demand->stacks.clauses = pool_array(pool, sizeof(struct pav_clause));
        event->demand->wanted = pool_array(pool, sizeof(uint32_t));
        event->demand->is_wanted = pool_new(pool, bool, event->public.n_fields);
    }
    struct demand *demand = event->demand;
    g_array_set_size(demand->rows.clauses, 0);
    g_array_set_size(demand->stacks.clauses, 0);
    FOR_EACH (const struct binding, binding, event->bindings)
        add_binding(demand, binding);
    event->public.rows = filter_publish(&demand->rows);
    event->public.stacks = filter_publish(&demand->stacks);
    event->public.wanted = (const uint32_t *)demand->wanted->data;
    event->public.n_wanted = demand->wanted->len;
}
