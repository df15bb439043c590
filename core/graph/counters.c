#include "graph/counters.h"

static uint64_t current(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

struct totals counters_add_up(const struct graph *graph)
{
    struct totals totals = graph->earlier;
    g_autoptr(GPtrArray) instances = graph_instances(graph);
    FOR_EACH (const struct instance, instance, instances)
        totals.lost += current(&instance->lost);
    FOR_EACH (const struct source, source, graph->sources)
        totals.seen += current(&source->seen);
    FOR_EACH (const struct detector, detector, graph->detectors)
        totals.found += current(&detector->findings);
    return totals;
}

uint64_t *host_counter(struct pav_instance *self, const char *name)
{
    struct instance *instance = instance_of(self);
    LOCK_SCOPE(&instance->graph->notes_lock);
    FOR_EACH (struct counter, counter, instance->counters)
        if (strcmp(counter->name, name) == 0)
            return &counter->value;
    struct counter *counter = g_malloc0(sizeof *counter + strlen(name) + 1);
    memcpy(counter->name, name, strlen(name));
    g_ptr_array_add(instance->counters, counter);
    return &counter->value;
}

void counters_visit_own(const struct instance *instance, pav_counter_visitor visit, void *context)
{
    const char *name = instance->self.name;
    if (as_source(instance)) {
        visit(context, name, "seen", current(&as_source(instance)->seen));
        visit(context, name, "lost", current(&instance->lost));
    } else if (as_detector(instance)) {
        visit(context, name, "findings", current(&as_detector(instance)->findings));
    } else {
        visit(context, name, "overflowed", current(&as_action(instance)->dropped));
    }
}

static void visit_counters(struct instance *instance, pav_counter_visitor visit, void *context)
{
    counters_visit_own(instance, visit, context);
    /* A copy, so that the visitor may call the services. */
    g_mutex_lock(&instance->graph->notes_lock);
    g_autoptr(GPtrArray) counters = g_ptr_array_new();
    g_ptr_array_extend(counters, instance->counters, NULL, NULL);
    g_mutex_unlock(&instance->graph->notes_lock);
    FOR_EACH (const struct counter, counter, counters)
        visit(context, instance->self.name, counter->name, current(&counter->value));
}

void host_each_counter(struct pav_instance *self, pav_counter_visitor visit, void *context)
{
    g_autoptr(GPtrArray) instances = graph_instances(instance_of(self)->graph);
    FOR_EACH (struct instance, instance, instances)
        visit_counters(instance, visit, context);
}
