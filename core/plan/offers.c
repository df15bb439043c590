#include "plan/offers.h"

#include "base/sized.h"
#include "graph/instance.h"
#include "plan/binding.h"
#include "query/expression.h"

static const struct pav_query *query_of(struct instance *instance);

static uint32_t flags_for_limit(const struct binding *binding)
{
    const struct input *input = binding->input;
    if (!binding_is_followed(binding))
        return 0;
    bool needs_all =
        input->owner->needs_whole_history || input_has_for(input) || binding_is_measured(binding);
    return needs_all ? PAV_INPUT_BELOW_LIMIT : PAV_INPUT_SOME_BELOW_LIMIT;
}

static const struct pav_query_input *describe_binding(const struct binding *binding)
{
    const struct input *input = binding->input;
    struct instance *provider = binding->event->provider;
    struct pool *pool = provider->graph->pool;
    const struct pav_expression **keys =
        pool_new(pool, const struct pav_expression *, binding->n_keys);
    for (uint32_t i = 0; i < binding->n_keys; i++)
        keys[i] = binding_column(binding, binding->keys[i]);
    struct pav_query_input described = {
        .size = sizeof described,
        .flags = input->flags | (binding_has_stacks(binding) ? PAV_INPUT_STACKS : 0) |
                 flags_for_limit(binding),
        .event = &binding->event->public,
        .from = as_detector(provider) ? query_of(provider) : NULL,
        .value = binding->columns->pdata[0],
        .condition = expression_and(pool, binding->where, binding->is_whole),
        .limit = binding->limit,
        .keys = keys,
        .n_keys = binding->n_keys,
        .pair_flags = binding->pair_flags,
        .end = binding->end,
        .shortcut = binding->shortcut,
    };
    return pool_copy(pool, &described, sizeof described);
}

static const struct pav_query *query_of(struct instance *instance)
{
    if (instance->query)
        return instance->query;
    struct pool *pool = instance->graph->pool;
    GPtrArray *inputs = pool_list(pool);
    FOR_EACH (const struct input, input, instance->inputs)
        FOR_EACH (const struct binding, binding, input->bindings)
            if (!binding_is_bystander(binding))
                g_ptr_array_add(inputs, (void *)describe_binding(binding));
    struct pav_query query = {.size = sizeof query,
                              .n_inputs = inputs->len,
                              .name = instance->self.name,
                              .plugin = instance->plugin->name,
                              .function = instance->self.function,
                              .arguments = instance->self.arguments,
                              .inputs = (const struct pav_query_input *const *)inputs->pdata,
                              .instance = &instance->self};
    return instance->query = pool_copy(pool, &query, sizeof query);
}

static bool offer_consumers(struct instance *source, const struct instance *provider,
                            GHashTable *offered, GError **error)
{
    FOR_EACH (const struct link, link, provider->consumers) {
        if (!g_hash_table_add(offered, link->consumer))
            continue;
        const struct pav_query *query = query_of(link->consumer);
        if (!instance_check(source, instance_call(source, offer, query), error) ||
            !offer_consumers(source, link->consumer, offered, error))
            return false;
    }
    return true;
}

bool offer_queries(struct graph *graph, GError **error)
{
    FOR_EACH (struct instance, source, graph->sources) {
        g_autoptr(GHashTable) offered = g_hash_table_new(NULL, NULL);
        if (!source->tentative && source->plugin->api.offer &&
            !offer_consumers(source, source, offered, error))
            return false;
    }
    return true;
}

void host_allow(struct pav_instance *self, uint32_t number, const struct pav_event *event,
                const struct pav_shortcut *shortcut)
{
    const struct instance *detector = instance_of(self);
    struct pav_shortcut *copy = pool_new(detector->graph->pool, struct pav_shortcut, 1);
    sized_copy(copy, sizeof *copy, shortcut);
    FOR_EACH (const struct input, input, detector->inputs)
        FOR_EACH (struct binding, binding, input->bindings)
            if (input->number == number && binding->view == event)
                binding->shortcut = copy;
}

void host_take(struct pav_instance *self, const struct pav_query *query, uint32_t is_taken)
{
    LOCK_SCOPE(&instance_of(self)->graph->lock);
    instance_of(query->instance)->taken_by = is_taken ? instance_of(self) : NULL;
}
