#include "plan/planner.h"

#include "instance.h"
#include "message.h"
#include "plan/entries.h"
#include "plan/files.h"
#include "plan/search.h"
#include "plan/wiring.h"
#include "run/target.h"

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
    const struct plugin *plugin = file ? file_recognise(graph->loader, file, error) : NULL;
    if (!plugin)
        return false;
    struct instance *reader = NULL;
    FOR_EACH (struct instance, source, graph->sources)
        if (source->plugin == plugin && (!reader || source->files->len == 0))
            reader = source;
    reader = reader ? reader : entry_imply(graph, plugin, plugin->name, error);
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
    FOR_EACH (const struct instance, source, graph->sources)
        replays &= source->files->len > 0 || recordings->len > 0;
    if (!replays)
        graph->run.flags |= PAV_RUN_LIVE;
    return target_plan(graph, error);
}

static bool check_target_suits(struct instance *source, bool check_only, GError **error)
{
    const struct pav_run *run = &source->graph->run;
    uint32_t flags = source->plugin->api.flags;
    const char *problem = NULL;
    if (source->files->len == 0 && !(run->flags & PAV_RUN_LIVE) &&
        ((flags & PAV_PLUGIN_NEEDS_TARGET) || !source->plugin->api.recognise))
        problem = "it is a live source, and cannot run beside -i; take it out of the pipeline";
    else if (source->files->len == 0 && (flags & PAV_PLUGIN_NEEDS_TARGET) && !run->target &&
             !check_only)
        problem = "there is nothing to watch; add -- COMMAND, -p PID|NAME, -a or -i FILE";
    else if (source->files->len > 0 && !(flags & PAV_PLUGIN_SELECTS_PROCESS) && run->target &&
             !(run->flags & PAV_RUN_LIVE))
        problem = "it cannot select a process from a recording; use `where` in place of -p";
    if (problem)
        instance_error(source, NULL, error, "%s", problem);
    return !problem;
}

/* What reaches every use of a plugin is the plugin's own options, and how an action is fed. */
static bool check_keys_inherited(struct pool *pool, const struct entry *settings, GError **error)
{
    GPtrArray *own = word_list(
        pool, "plugin name enabled description rule event field where by actions severity");
    FOR_EACH (const char, key, own)
        if (node_get(settings->keys, key))
            return refuse(
                error, node_get(settings->keys, key)->place,
                "`%s` applies to one rule or declared entry; give its name in place of \"%s\"", key,
                settings->name);
    return true;
}

static bool check_settings_used(struct graph *graph, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const GPtrArray *lists[] = {graph->sources, graph->detectors, graph->actions};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        FOR_EACH (const struct instance, instance, lists[i])
            if (!instance->tentative)
                g_ptr_array_add(names, (void *)(instance->self.function ? instance->plugin->name
                                                                        : instance->self.name));
    FOR_EACH (const struct entry, entry, graph->pipeline->entries) {
        if (!entry->kind && !entry->used)
            return refuse(error, entry->keys->place, "nothing in this run is called \"%s\"%s",
                          entry->name, suggest(graph->pool, entry->name, names, "names"));
        if (!entry->kind && !check_keys_inherited(graph->pool, entry, error))
            return false;
    }
    return true;
}

static void warn_of_idle_actions(const struct graph *graph)
{
    FOR_EACH (const struct instance, action, graph->actions) {
        bool fed =
            action->inputs->len > 0 || action->takes_all_findings || !action->plugin->api.finding;
        FOR_EACH (const struct instance, detector, graph->detectors)
            fed = fed || g_ptr_array_find(detector->actions, action, NULL);
        if (!fed)
            say(PAV_LOG_WARNING,
                "%s: no rule or detector names the action \"%s\", so it gets nothing",
                action->keys->place, action->self.name);
    }
}

static bool check_wiring(struct graph *graph, bool check_only, GError **error)
{
    const GPtrArray *consumers[] = {graph->detectors, graph->actions};
    for (size_t i = 0; i < G_N_ELEMENTS(consumers); i++)
        FOR_EACH (struct instance, consumer, consumers[i])
            if (consumer->retired)
                return instance_check(consumer, PAV_ERROR, error);
    FOR_EACH (const struct input, input, graph->inputs)
        if (!search_check_input(input, error))
            return false;

    bool any_source = false;
    FOR_EACH (struct instance, source, graph->sources) {
        source->ended = source->tentative;
        if (!source->tentative && !check_target_suits(source, check_only, error))
            return false;
        any_source |= !source->tentative;
    }
    if (!any_source)
        return refuse(error, NULL,
                      "there is nothing to do; give a rule with -r or a pipeline with -c, and "
                      "a command, -p or -i for it to watch (see pavcore --help)");
    return check_settings_used(graph, error);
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
    FOR_EACH (struct instance, source, graph->sources)
        source->merged = !(graph->run.flags & PAV_RUN_LIVE) && source->files->len > 0;
    FOR_EACH (const struct input, input, graph->inputs) {
        if (!(input->flags & PAV_INPUT_ORDERED) || input->owner->providers->len < 2)
            continue;
        g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
        collect_sources(input->owner, sources);
        FOR_EACH (struct instance, source, graph->sources)
            source->merged |=
                g_hash_table_size(sources) > 1 && g_hash_table_contains(sources, source);
        FOR_EACH (const struct link, link, input->owner->providers)
            graph->row_by_row |= instance_kind(link->provider) == PAV_DETECTOR;
    }
}

static bool prepare_all(const GPtrArray *instances, GError **error)
{
    FOR_EACH (struct instance, instance, instances)
        if (!instance->tentative &&
            !instance_check(instance, instance_call(instance, prepare), error))
            return false;
    return true;
}

bool plan_run(struct graph *graph, const GPtrArray *recordings, bool check_only, GError **error)
{
    if (!instantiate_all(graph, PAV_ACTION, error) ||
        !instantiate_all(graph, PAV_DETECTOR, error) || !add_sources(graph, recordings, error) ||
        !create_all(graph->actions, error))
        return false;
    FOR_EACH (struct instance, detector, graph->detectors)
        entry_connect_actions(detector);
    if (!create_all(graph->detectors, error) || !search_functions(graph, error))
        return false;

    graph->census = graph->inputs->len == 0;
    graph->wiring = true;
    wiring_settle(graph);
    if (!create_all(graph->sources, error) || !search_providers(graph, error) ||
        !check_wiring(graph, check_only, error) || !prepare_all(graph->actions, error) ||
        !prepare_all(graph->detectors, error))
        return false;
    wiring_finalise(graph);
    plan_order(graph);
    warn_of_idle_actions(graph);
    return prepare_all(graph->sources, error);
}

bool plan_listing(struct graph *graph, const GPtrArray *recordings, const char *glob,
                  GError **error)
{
    graph->run.flags |= PAV_RUN_LISTING;
    return add_sources(graph, recordings, error) && create_all(graph->sources, error) &&
           search_for_listing(graph, glob, error);
}
