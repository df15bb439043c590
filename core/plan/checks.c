#include "plan/checks.h"

#include "base/message.h"
#include "graph/instance.h"

static const char *explain_unknown(const struct input *input, const char *name)
{
    struct graph *graph = input->owner->graph;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct pav_guess guess = {.word = name};
    FOR_EACH (const struct event, event, graph->events) {
        if (event->provider->self.function)
            continue;
        pav_guess_offer(&guess, event->public.name);
        if (!g_ptr_array_find_with_equal_func(names, event->public.name, g_str_equal, NULL))
            g_ptr_array_add(names, (void *)event->public.name);
    }
    if (input->hint)
        return pool_format(graph->pool, ": %s", input->hint);
    const char *call = input->owner->self.function ? input->owner->self.subject : NULL;
    if (!(graph->run.flags & PAV_RUN_LIVE) && call && !strstr(call, name))
        return pool_format(graph->pool, "; %s needs that in the recording%s", call,
                           suggest(graph->pool, "", names, "events in the input"));
    if (!(graph->run.flags & PAV_RUN_LIVE))
        return suggest(graph->pool, name, names, "events in the input");
    if (guess.best)
        return pool_format(graph->pool, "; did you mean \"%s\"?", guess.best);
    const char *missing = loader_describe_missing(graph->loader, PAV_SOURCE);
    return pool_format(graph->pool, "; pavcore --list-events shows the events%s", missing);
}

bool check_input(const struct input *input, GError **error)
{
    const struct graph *graph = input->owner->graph;
    const char *problem = input_problem(input);
    if ((input->reading && !problem) || (input->flags & PAV_INPUT_OPTIONAL) ||
        (input->expected && !graph->planned))
        return true;
    if (problem) {
        instance_error(input->owner,
                       node_get(input->owner->keys, "field") ? "field" : input_key(input), error,
                       "%s", problem);
        return false;
    }
    /* If a function gave nothing, its own input says why. */
    if (input->function)
        return true;
    const GPtrArray *readings = input->subject.readings;
    const char *name = ((const struct reading *)readings->pdata[readings->len > 1])->event;
    instance_error(
        input->owner, input_key(input), error, "%s",
        span_point(graph->pool, input->place,
                   input->expected ? "no event \"%s\" ever appeared%s" : "unknown event \"%s\"%s",
                   name, explain_unknown(input, name)));
    return false;
}

static bool check_target_suits(struct instance *source, bool check_only, GError **error)
{
    const struct pav_run *run = &source->graph->run;
    uint32_t flags = source->plugin->api.flags;
    bool replays = as_source(source)->files->len > 0;
    const char *problem = NULL;
    if (!replays && !(run->flags & PAV_RUN_LIVE) &&
        ((flags & PAV_PLUGIN_NEEDS_TARGET) || !source->plugin->api.recognise))
        problem = "it is a live source, and cannot run beside -i; take it out of the pipeline";
    else if (!replays && (flags & PAV_PLUGIN_NEEDS_TARGET) && !run->target && !check_only)
        problem = "there is nothing to watch; add -- COMMAND, -p PID|NAME, -a or -i FILE";
    else if (replays && !(flags & PAV_PLUGIN_SELECTS_PROCESS) && run->target &&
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
    g_autoptr(GPtrArray) instances = graph_instances(graph);
    FOR_EACH (const struct instance, instance, instances)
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

void warn_of_idle_actions(const struct graph *graph)
{
    FOR_EACH (const struct instance, action, graph->actions) {
        bool fed = action->inputs->len > 0 || as_action(action)->takes_all_findings ||
                   as_action(action)->is_model || !action->plugin->api.finding;
        FOR_EACH (const struct detector, detector, graph->detectors)
            fed = fed || g_ptr_array_find(detector->actions, action, NULL);
        if (!fed)
            say(PAV_LOG_WARNING,
                "%s: no rule or detector names the action \"%s\", so it gets nothing",
                action->keys->place, action->self.name);
    }
}

bool check_bindings(const struct graph *graph, GError **error)
{
    g_autoptr(GPtrArray) instances = graph_instances(graph);
    FOR_EACH (struct instance, instance, instances)
        if (instance->retired)
            return instance_check(instance, PAV_ERROR, error);
    FOR_EACH (const struct input, input, graph->inputs)
        if (!check_input(input, error))
            return false;
    return true;
}

bool check_wiring(struct graph *graph, bool check_only, GError **error)
{
    if (!check_bindings(graph, error))
        return false;
    bool any_source = false;
    FOR_EACH (struct instance, source, graph->sources) {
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
