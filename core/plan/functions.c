#include "plan/functions.h"

#include "base/message.h"
#include "graph/instance.h"
#include "plan/entries.h"
#include "plan/wiring.h"

enum { MAX_DEPTH = 16 };

static unsigned depth_of(const struct instance *instance)
{
    return as_detector(instance) ? as_detector(instance)->depth : 0;
}

static const struct plugin *plugin_for_function(const struct input *input, GError **error)
{
    struct graph *graph = input->owner->graph;
    const struct pav_alias *alias;
    if (input->subject.function == SUBJECT_JOIN)
        return loader_find(graph->loader, PAV_DETECTOR, SUBJECT_JOIN, &alias, NULL, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (struct plugin, plugin, graph->loader->plugins) {
        if (!loader_offers(graph->loader, plugin, PAV_DETECTOR))
            continue;
        if (loader_provides_function(graph->loader, plugin, input->subject.function))
            return plugin;
        for (const char *const *name = plugin->api.functions; name && *name; name++)
            g_ptr_array_add(names, (void *)*name);
    }
    instance_error(input->owner, input_key(input), error, "%s",
                   span_point(graph->pool, input->subject.span, "unknown function \"%s\"%s%s",
                              input->subject.function,
                              suggest(graph->pool, input->subject.function, names, "functions"),
                              loader_describe_missing(graph->loader, PAV_DETECTOR)));
    return NULL;
}

/* Rules share a call, and so its work, unless more of a rule goes into it. */
static struct instance *same_call(const struct graph *graph, const char *call)
{
    FOR_EACH (struct instance, detector, graph->detectors)
        if (detector->self.function && !as_detector(detector)->exclusive &&
            strcmp(detector->self.subject, call) == 0)
            return detector;
    return NULL;
}

static struct instance *call_function(const struct input *input, const struct plugin *plugin,
                                      const char *call, GError **error)
{
    const struct instance *owner = input->owner;
    struct graph *graph = owner->graph;
    const struct node *options = input->subject.options;
    struct instance *function =
        node_expect_keys(graph->pool, options, option_names(graph->pool, plugin), call, error)
            ? entry_imply(graph, plugin, call, options, error)
            : NULL;
    if (!function) {
        prefix_error(error, owner->keys->place, owner->origin);
        return NULL;
    }
    g_ptr_array_add(input->subject.arguments, NULL);
    ((struct node *)function->keys)->place = owner->keys->place;
    function->origin = owner->origin;
    as_detector(function)->subject = input->subject.span;
    as_detector(function)->caller = input;
    as_detector(function)->depth = depth_of(owner) + 1;
    function->self.subject = call;
    function->self.function = input->subject.function;
    function->self.arguments = (const char *const *)input->subject.arguments->pdata;
    return function;
}

static bool instantiate_function(struct input *input, GError **error)
{
    struct instance *owner = input->owner;
    struct graph *graph = owner->graph;
    const struct plugin *plugin = plugin_for_function(input, error);
    if (!plugin)
        return false;
    const char *call = ((const struct reading *)input->subject.readings->pdata[0])->event;
    struct keys *keys =
        (input->flags & PAV_INPUT_MAIN) && as_detector(owner) ? as_detector(owner)->by : NULL;
    const struct syntax *where = input_where(input);
    bool takes_over = (plugin->api.flags & PAV_PLUGIN_AGGREGATES) && (keys || where);
    input->function = takes_over ? NULL : same_call(graph, call);
    if (depth_of(owner) >= MAX_DEPTH || (input->function && feeds(owner, input->function))) {
        instance_error(owner, NULL, error, "the plugin %s makes %s call itself without end",
                       owner->plugin->name, call);
        return false;
    }
    if (input->function)
        return true;

    struct instance *function = input->function = call_function(input, plugin, call, error);
    if (!function)
        return false;
    if (takes_over) {
        as_detector(function)->exclusive = input->passed_where_on = true;
        as_detector(function)->where = where;
        if (keys)
            detector_set_keys(as_detector(function), keys);
    }
    return entry_create(function, error);
}

bool functions_instantiate(struct graph *graph, GError **error)
{
    FOR_EACH (struct input, input, graph->inputs) {
        if (!input->subject.function || input->function)
            continue;
        if (!instantiate_function(input, error))
            return false;
        link_between(input->function, input->owner);
    }
    return true;
}
