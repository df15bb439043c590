#include "graph/graph.h"

#include "graph/instance.h"
#include "output/claims.h"

#include <sys/eventfd.h>
#include <unistd.h>

struct graph *graph_new(struct pool *pool, struct pipeline *pipeline, struct loader *loader,
                        const struct pav_host *host, struct target *target)
{
    struct graph *graph = pool_new(pool, struct graph, 1);
    *graph = (struct graph){
        .pool = pool,
        .pipeline = pipeline,
        .loader = loader,
        .host = host,
        .target = target,
        .claims = claims_new(pool),
        .run = {.size = sizeof graph->run,
                .version = PAVCORE_VERSION,
                .stop_fd = eventfd(0, EFD_CLOEXEC)},
        .sources = pool_list(pool),
        .detectors = pool_list(pool),
        .actions = pool_list(pool),
        .inputs = pool_list(pool),
        .events = pool_list(pool),
        .events_by_id = g_ptr_array_new(),
        .earlier_events = pool_table_by_name(pool),
        .instances_by_name = pool_table_by_name(pool),
        .event_names = pool_table_by_name(pool),
        .reported = pool_list(pool),
        .summary = pool_list(pool),
    };
    return graph;
}

void graph_destroy(struct graph *graph)
{
    /* Consumers first, as the rows that they hold have their providers' stacks. */
    const GPtrArray *lists[] = {graph->actions, graph->detectors, graph->sources};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        FOR_EACH (struct instance, instance, lists[i])
            instance_destroy(instance);
    FOR_EACH (char, line, graph->summary)
        g_free(line);
    g_free(graph->stop_reason);
    g_ptr_array_unref(graph->events_by_id);
    close(graph->run.stop_fd);
}

GPtrArray *graph_instances(const struct graph *graph)
{
    LOCK_SCOPE((GMutex *)&graph->notes_lock);
    GPtrArray *all = g_ptr_array_new();
    FOR_EACH (struct instance, source, graph->sources)
        if (!source->tentative)
            g_ptr_array_add(all, source);
    g_ptr_array_extend(all, graph->detectors, NULL, NULL);
    g_ptr_array_extend(all, graph->actions, NULL, NULL);
    return all;
}

void graph_set_event(struct graph *graph, uint32_t id, struct event *event)
{
    g_ptr_array_set_size(graph->events_by_id, (int)MAX(graph->events_by_id->len, id + 1));
    graph->events_by_id->pdata[id] = event;
}

void graph_stop(struct graph *graph, const char *reason)
{
    LOCK_SCOPE(&graph->notes_lock);
    if (atomic_exchange(&graph->stopping, true))
        return;
    graph->stop_reason = g_strdup(reason);
    eventfd_write(graph->run.stop_fd, 1);
}

const struct syntax *input_where(const struct input *input)
{
    const struct detector *detector =
        input->flags & PAV_INPUT_MAIN ? as_detector(input->owner) : NULL;
    return syntax_and(input->owner->graph->pool, input->subject.where,
                      detector ? detector->where : NULL);
}

const char *input_problem(const struct input *input)
{
    if (!input->reading)
        return input->subject.hint ? input->subject.hint : input->problem;
    GHashTableIter names;
    g_hash_table_iter_init(&names, input->optional_names);
    for (void *problem; g_hash_table_iter_next(&names, NULL, &problem);)
        if (problem)
            return problem;
    return NULL;
}
