#include "run/counters.h"

static uint64_t current(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

struct totals counters_add_up(const struct graph *graph)
{
    struct totals totals = {0};
    g_autoptr(GPtrArray) instances = graph_instances(graph);
    FOR_EACH (const struct instance, instance, instances) {
        totals.seen += current(&instance->seen);
        totals.lost += current(&instance->lost);
        totals.found += current(&instance->findings);
    }
    return totals;
}

uint64_t *host_counter(struct pav_instance *self, const char *name)
{
    struct instance *instance = instance_of(self);
    LOCK_SCOPE(&instance->graph->notes_lock);
    FOR_EACH (struct counter, counter, instance->counters)
        if (strcmp(counter->name, name) == 0)
            return &counter->value;
    struct counter *counter = g_new0(struct counter, 1);
    counter->name = g_strdup(name);
    g_ptr_array_add(instance->counters, counter);
    return &counter->value;
}

static void visit_counters(struct instance *instance, pav_counter_visitor visit, void *context)
{
    const struct {
        uint32_t kind;
        const char *name;
        const uint64_t *value;
    } own[] = {
        {PAV_SOURCE, "seen", &instance->seen},
        {PAV_SOURCE, "lost", &instance->lost},
        {PAV_DETECTOR, "findings", &instance->findings},
        {PAV_ACTION, "overflowed", &instance->dropped},
    };
    const char *name = instance->self.name;
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (own[i].kind == instance_kind(instance))
            visit(context, name, own[i].name, current(own[i].value));

    /* A copy, so that the visitor may call the services. */
    g_mutex_lock(&instance->graph->notes_lock);
    g_autoptr(GPtrArray) counters = g_ptr_array_copy(instance->counters, NULL, NULL);
    g_mutex_unlock(&instance->graph->notes_lock);
    FOR_EACH (const struct counter, counter, counters)
        visit(context, name, counter->name, current(&counter->value));
}

void host_each_counter(struct pav_instance *self, pav_counter_visitor visit, void *context)
{
    g_autoptr(GPtrArray) instances = graph_instances(instance_of(self)->graph);
    FOR_EACH (struct instance, instance, instances)
        visit_counters(instance, visit, context);
}

void counters_clear(struct instance *instance)
{
    LOCK_SCOPE(&instance->graph->notes_lock);
    FOR_EACH (struct counter, counter, instance->counters) {
        g_free(counter->name);
        g_free(counter);
    }
    g_ptr_array_set_size(instance->counters, 0);
}
