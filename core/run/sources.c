#include "run/sources.h"

#include "graph/instance.h"
#include "run/stream.h"

#include <sys/eventfd.h>

static void *run_source(void *pointer)
{
    struct source *source = pointer;
    struct graph *graph = source->instance.graph;
    instance_supervise(&source->instance, instance_call(&source->instance, run));
    stream_end_source(source);
    if (--graph->sources_running == 0 && !has_live_target(graph) && !graph->pausing)
        graph_stop(graph, NULL);
    return NULL;
}

void sources_run(struct graph *graph)
{
    FOR_EACH (const struct instance, source, graph->sources)
        graph->sources_running += !source->tentative;
    FOR_EACH (struct source, source, graph->sources)
        if (!source->instance.tentative)
            source->thread = g_thread_new(source->instance.plugin->name, run_source, source);
}

static void join_all(const struct graph *graph)
{
    g_autoptr(GPtrArray) joined = g_ptr_array_new();
    FOR_EACH (struct source, source, graph->sources) {
        if (source->thread) {
            g_thread_join(g_steal_pointer(&source->thread));
            g_ptr_array_add(joined, source);
        }
    }
    FOR_EACH (struct instance, source, joined)
        if (graph->began)
            instance_supervise(source, instance_call(source, finish));
}

void sources_finish(struct graph *graph)
{
    graph_stop(graph, NULL);
    join_all(graph);
}

void sources_pause(struct graph *graph)
{
    graph->pausing = true;
    eventfd_write(graph->run.stop_fd, 1);
    join_all(graph);
    LOCK_SCOPE(&graph->notes_lock);
    if (!graph->stopping)
        eventfd_read(graph->run.stop_fd, &(eventfd_t){0});
    graph->pausing = false;
}
