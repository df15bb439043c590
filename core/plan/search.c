#include "plan/search.h"

#include "base/message.h"
#include "graph/instance.h"
#include "plan/entries.h"
#include "plan/events.h"
#include "plan/functions.h"
#include "plan/wiring.h"

/* Returns the source's best answer over the readings. */
static int32_t ask_source(struct instance *source, struct input *input, GError **error)
{
    int32_t best = PAV_NO;
    FOR_EACH (const struct reading, reading, input->subject.readings) {
        int32_t status = source->plugin->api.find
                             ? instance_call(source, find, reading->event, input->request)
                             : PAV_NO;
        g_autofree char *reason = instance_take_reason(source);
        if (status == PAV_ERROR && !(input->flags & PAV_INPUT_OPTIONAL)) {
            instance_error(input->owner, input_key(input), error, "%s",
                           reason ? reason : "the source gave no reason");
            return PAV_ERROR;
        }
        if (reason && status != PAV_OK && (!input->hint || reading_index > 0))
            input->hint = pool_text(source->graph->pool, reason);
        if (status == PAV_OK || status == PAV_LATER)
            best = status;
        if (status == PAV_OK || status == PAV_ERROR)
            break;
    }
    if (best == PAV_LATER) {
        input->expected = true;
        link_between(source, input->owner);
    }
    if (best != PAV_NO)
        source->tentative = false;
    return best;
}

static bool is_offered(const struct plugin *plugin, const struct input *input)
{
    FOR_EACH (const struct reading, reading, input->subject.readings)
        if (loader_offers_event(input->owner->graph->loader, plugin, reading->event))
            return true;
    return false;
}

static struct instance *instance_of_plugin(const GPtrArray *instances, const struct plugin *plugin)
{
    FOR_EACH (struct instance, instance, instances)
        if (instance->plugin == plugin && !instance->self.function)
            return instance;
    return NULL;
}

static struct instance *source_to_ask(struct graph *graph, const struct plugin *plugin,
                                      GError **error)
{
    struct instance *source = instance_of_plugin(graph->sources, plugin);
    if (source)
        return source;
    source = entry_imply(graph, plugin, plugin->name, NULL, error);
    if (source)
        source->tentative = true;
    return source && entry_create(source, error) ? source : NULL;
}

static bool is_answered(const struct input *input)
{
    return input->bindings->len > 0 || input->reading || input->expected || input->problem;
}

/* An optional input does not make a run that has other sources fail for want of a target. */
static bool can_do_without(const struct graph *graph, const struct input *input,
                           const struct plugin *plugin)
{
    bool has_source = false;
    FOR_EACH (const struct instance, source, graph->sources)
        has_source = has_source || !source->tentative;
    return has_source && (input->flags & PAV_INPUT_OPTIONAL) && !graph->run.target &&
           (plugin->api.flags & PAV_PLUGIN_NEEDS_TARGET);
}

static bool ask_undeclared_sources(struct graph *graph, struct input *input, GError **error)
{
    FOR_EACH (struct plugin, plugin, graph->loader->plugins) {
        if (is_answered(input))
            break;
        if (!loader_offers(graph->loader, plugin, PAV_SOURCE) || !is_offered(plugin, input) ||
            can_do_without(graph, input, plugin))
            continue;
        struct instance *source = instance_of_plugin(graph->sources, plugin);
        if (source && !source->tentative)
            continue; /* It was asked with the declared ones. */
        source = source_to_ask(graph, plugin, error);
        if (!source || ask_source(source, input, error) == PAV_ERROR)
            return false;
    }
    return true;
}

static bool add_offering_detector(struct graph *graph, const struct input *input, GError **error)
{
    FOR_EACH (struct plugin, plugin, graph->loader->plugins) {
        if (!loader_offers(graph->loader, plugin, PAV_DETECTOR) || !is_offered(plugin, input) ||
            instance_of_plugin(graph->detectors, plugin))
            continue;
        struct instance *detector = entry_imply(graph, plugin, plugin->name, NULL, error);
        return detector && entry_create(detector, error);
    }
    return true;
}

/* A declared detector names its event after itself, perhaps only once its own inputs are bound. */
static bool awaits_detector(struct input *input)
{
    FOR_EACH (const struct reading, reading, input->subject.readings) {
        struct instance *named =
            g_hash_table_lookup(input->owner->graph->instances_by_name, reading->event);
        if (named != input->owner && as_detector(named) && !as_detector(named)->rule &&
            named->inputs->len > 0) {
            FOR_EACH (const struct input, own, named->inputs)
                if (!own->searched || own->expected)
                    return true;
        }
    }
    return false;
}

static bool search_input(struct graph *graph, struct input *input, GError **error)
{
    input->searched = true;
    if (input->function || (input->flags & PAV_INPUT_PASSIVE) || input->subject.readings->len == 0)
        return true;
    if (input->reading && !input->request && !strpbrk(input->reading->event, "*?["))
        return true;

    FOR_EACH (struct instance, source, graph->sources) {
        int32_t status = source->tentative ? PAV_NO : ask_source(source, input, error);
        if (status == PAV_ERROR)
            return false;
        if (status == PAV_OK && as_source(source)->files->len == 0)
            break;
    }
    if ((graph->run.flags & PAV_RUN_LIVE) && !ask_undeclared_sources(graph, input, error))
        return false;
    return is_answered(input) || (input->flags & PAV_INPUT_OPTIONAL) ||
           add_offering_detector(graph, input, error);
}

static struct input *next_to_search(const struct graph *graph)
{
    struct input *waiting = NULL;
    FOR_EACH (struct input, input, graph->inputs) {
        if (!input->searched && !awaits_detector(input))
            return input;
        waiting = waiting || input->searched ? waiting : input;
    }
    if (waiting)
        waiting->expected = true;
    return waiting;
}

bool search_providers(struct graph *graph, GError **error)
{
    for (;;) {
        if (!functions_instantiate(graph, error))
            return false;
        wiring_settle(graph);
        struct input *input = next_to_search(graph);
        if (!input)
            return true;
        if (!search_input(graph, input, error))
            return false;
    }
}

bool search_for_listing(struct graph *graph, const char *glob, GError **error)
{
    if (graph->sources->len == 0)
        FOR_EACH (struct plugin, plugin, graph->loader->plugins)
            if (loader_offers(graph->loader, plugin, PAV_SOURCE) && plugin->api.offers &&
                !source_to_ask(graph, plugin, error))
                return false;
    const char *hint = NULL;
    FOR_EACH (struct instance, source, graph->sources) {
        int32_t status = instance_call(source, find, glob, NULL);
        g_autofree char *reason = instance_take_reason(source);
        if (status == PAV_ERROR && reason)
            say(PAV_LOG_WARNING, "%s: %s", source->self.name, reason);
        else if (reason && !hint)
            hint = pool_text(graph->pool, reason);
    }
    FOR_EACH (const struct event, event, graph->events)
        if (event_answers_to(event, glob))
            return true;
    if (hint)
        return refuse(error, NULL, "no event matches \"%s\": %s", glob, hint);
    return refuse(error, NULL, "no event matches \"%s\"; try a wider glob, or none", glob);
}
