#include "plan/planner.h"

#include "graph/files.h"
#include "graph/instance.h"
#include "plan/actions.h"
#include "plan/checks.h"
#include "plan/entries.h"
#include "plan/functions.h"
#include "plan/offers.h"
#include "plan/search.h"
#include "plan/wiring.h"

static bool instantiate_all(struct graph *graph, uint32_t kind, GError **error)
{
    struct instance *instance;
    FOR_EACH (struct entry, entry, graph->pipeline->entries)
        if (entry->kind == kind && !entry_instantiate(graph, entry, &instance, error))
            return false;
    return true;
}

static bool create_all(const GPtrArray *instances, GError **error)
{
    FOR_EACH (struct instance, instance, instances)
        if (!entry_create(instance, error))
            return false;
    return true;
}

/* One instance reads all the recordings of its format, so that it can merge or compare them. */
static bool add_recording(struct graph *graph, const char *path, GError **error)
{
    struct file *file = file_open(graph->pool, path, error);
    const struct plugin *plugin = file ? file_recognise(graph, file, error) : NULL;
    if (!plugin)
        return false;
    struct source *reader = NULL;
    FOR_EACH (struct source, source, graph->sources)
        if (source->instance.plugin == plugin && (!reader || source->files->len == 0))
            reader = source;
    reader = reader ? reader : as_source(entry_imply(graph, plugin, plugin->name, NULL, error));
    if (reader)
        g_ptr_array_add(reader->files, file);
    return reader != NULL;
}

static bool add_sources(struct graph *graph, const GPtrArray *recordings, GError **error)
{
    if (!instantiate_all(graph, PAV_SOURCE, error))
        return false;
    FOR_EACH (const char, path, recordings)
        if (!add_recording(graph, path, error))
            return false;

    bool replays = graph->sources->len > 0 && (recordings->len > 0 || !graph->pipeline->target);
    GPtrArray *names = pool_list(graph->pool);
    FOR_EACH (const struct source, source, graph->sources) {
        replays &= source->files->len > 0 || recordings->len > 0;
        FOR_EACH (const struct pav_file, file, source->files)
            g_ptr_array_add(names, (void *)file->name);
    }
    g_ptr_array_add(names, NULL);
    graph->run.recordings = (const char *const *)names->pdata;
    if (graph->run.flags & PAV_RUN_RELOAD) {
        target_resume(graph->target, &graph->run);
        return true;
    }
    if (!replays)
        graph->run.flags |= PAV_RUN_LIVE;
    if (!target_plan(graph->target, graph->pipeline->target, !replays, error))
        return false;
    target_describe(graph->target, &graph->run);
    return true;
}

static void collect_sources(struct instance *instance, GHashTable *sources)
{
    if (instance_kind(instance) == PAV_SOURCE && !instance->tentative)
        g_hash_table_add(sources, instance);
    FOR_EACH (const struct link, link, instance->providers)
        collect_sources(link->provider, sources);
}

/* Recordings always take turns, so that a replay has one result. Live sources do so only for a
 * consumer that needs it, since it makes each wait for the slowest. */
static void plan_order(struct graph *graph)
{
    FOR_EACH (struct source, source, graph->sources) {
        source->instance.ended = source->instance.tentative;
        source->merged = !(graph->run.flags & PAV_RUN_LIVE) && source->files->len > 0;
    }
    FOR_EACH (const struct input, input, graph->inputs) {
        if (!(input->flags & PAV_INPUT_ORDERED) || input->owner->providers->len < 2)
            continue;
        g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
        collect_sources(input->owner, sources);
        FOR_EACH (struct source, source, graph->sources)
            source->merged |=
                g_hash_table_size(sources) > 1 && g_hash_table_contains(sources, source);
        FOR_EACH (const struct link, link, input->owner->providers)
            graph->row_by_row |= instance_kind(link->provider) == PAV_DETECTOR;
    }
}

/* Its consumers come first, so that it knows all that they demand. */
static bool prepare(struct instance *instance, GError **error)
{
    if (instance->prepared || instance->tentative)
        return true;
    instance->prepared = true;
    FOR_EACH (const struct link, link, instance->consumers)
        if (!prepare(link->consumer, error))
            return false;
    return instance_check(instance, instance_call(instance, prepare), error);
}

static bool prepare_all(const GPtrArray *instances, GError **error)
{
    FOR_EACH (struct instance, instance, instances)
        if (!prepare(instance, error))
            return false;
    return true;
}

bool plan_run(struct graph *graph, const GPtrArray *recordings, bool check_only, GError **error)
{
    if (!instantiate_all(graph, PAV_ACTION, error) ||
        !instantiate_all(graph, PAV_DETECTOR, error) || !add_sources(graph, recordings, error) ||
        !create_all(graph->actions, error))
        return false;
    FOR_EACH (struct detector, detector, graph->detectors)
        actions_connect(detector);
    if (!create_all(graph->detectors, error) || !functions_instantiate(graph, error))
        return false;

    graph->census = graph->inputs->len == 0;
    graph->wiring = true;
    wiring_settle(graph);
    if (!create_all(graph->sources, error) || !search_providers(graph, error) ||
        !check_wiring(graph, check_only, error) || !prepare_all(graph->actions, error) ||
        !prepare_all(graph->detectors, error) || !check_bindings(graph, error))
        return false;
    wiring_finalise(graph);
    plan_order(graph);
    warn_of_idle_actions(graph);
    return offer_queries(graph, error) && prepare_all(graph->sources, error);
}

bool plan_listing(struct graph *graph, const GPtrArray *recordings, const char *glob,
                  GError **error)
{
    graph->run.flags |= PAV_RUN_LISTING;
    return add_sources(graph, recordings, error) && create_all(graph->sources, error) &&
           search_for_listing(graph, glob, error);
}
