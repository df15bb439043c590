#include "graph.h"

#include "instance.h"

#include <sys/eventfd.h>
#include <unistd.h>

struct graph *graph_new(struct pool *pool, struct pipeline *pipeline, struct loader *loader)
{
    struct graph *graph = pool_new(pool, struct graph, 1);
    *graph = (struct graph){
        .pool = pool,
        .pipeline = pipeline,
        .loader = loader,
        .run = {.size = sizeof graph->run,
                .version = PAVCORE_VERSION,
                .stop_fd = eventfd(0, EFD_CLOEXEC)},
        .sources = pool_list(pool),
        .detectors = pool_list(pool),
        .actions = pool_list(pool),
        .inputs = pool_list(pool),
        .events = pool_list(pool),
        .instances_by_name = pool_table_by_name(pool),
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
    close(graph->run.stop_fd);
}

GPtrArray *graph_instances(const struct graph *graph)
{
    GPtrArray *all = g_ptr_array_new();
    FOR_EACH (struct instance, source, graph->sources)
        if (!source->tentative)
            g_ptr_array_add(all, source);
    g_ptr_array_extend(all, graph->detectors, NULL, NULL);
    g_ptr_array_extend(all, graph->actions, NULL, NULL);
    return all;
}

void graph_stop(struct graph *graph, const char *reason)
{
    LOCK_SCOPE(&graph->notes_lock);
    if (atomic_exchange(&graph->stopping, true))
        return;
    graph->stop_reason = g_strdup(reason);
    eventfd_write(graph->run.stop_fd, 1);
}
