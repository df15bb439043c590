#include "describe.h"

#include "base/message.h"
#include "config/options.h"
#include "plan/events.h"

static bool is_absent(const struct plugin *plugin)
{
    return plugin->package && !g_file_test(plugin->path, G_FILE_TEST_EXISTS);
}

void describe_plugins(struct loader *loader)
{
    for (uint32_t kind = PAV_SOURCE; kind <= PAV_ACTION; kind++) {
        print_line("%s%ss:", kind == PAV_SOURCE ? "" : "\n", kind_name(kind));
        FOR_EACH (struct plugin, plugin, loader->plugins)
            if (loader_offers(loader, plugin, kind))
                print_line("  %-12s %s%s", plugin->name,
                           plugin->api.summary ? plugin->api.summary : "",
                           plugin->package ? "" : pool_format(loader->pool, " [%s]", plugin->path));
            else if (plugin->api.kind == kind && is_absent(plugin))
                print_line("  %-12s Not installed; it is in the package %s", plugin->name,
                           plugin->package);
    }
    FOR_EACH (const struct plugin, plugin, loader->plugins)
        if (plugin->problem && !is_absent(plugin))
            say(PAV_LOG_WARNING, "cannot use %s: %s", plugin->path, plugin->problem);
}

static const char *joined(struct pool *pool, const char *separator, const char *const *texts)
{
    return pool_adopt(pool, g_strjoinv(separator, (char **)texts), g_free);
}

const char *describe_option_facts(struct pool *pool, const struct pav_option *option)
{
    g_autoptr(GString) facts = g_string_new(option->choices ? joined(pool, " | ", option->choices)
                                                            : option_type_name(option->type));
    if (option->minimum)
        g_string_append_printf(facts, ", at least %s", option->minimum);
    if (option->maximum)
        g_string_append_printf(facts, ", at most %s", option->maximum);
    if (option->fallback)
        g_string_append_printf(facts, "; default %s", option->fallback);
    if (option->flags & PAV_OPTION_REQUIRED)
        g_string_append(facts, "; required");
    if (option->flags & PAV_OPTION_SECRET)
        g_string_append(facts, "; secret");
    return pool_text(pool, facts->str);
}

bool describe_plugin(struct loader *loader, const char *name, GError **error)
{
    const struct pav_alias *matched;
    const struct plugin *plugin = loader_find(loader, 0, name, &matched, NULL, error);
    if (!plugin)
        return false;
    struct pool *pool = loader->pool;
    print_line("%s (%s): %s", plugin->name, kind_name(plugin->api.kind),
               plugin->api.summary ? plugin->api.summary : "");
    FOR_EACH (const struct pav_alias, alias, plugin->aliases)
        print_line("Also called %s%s%s", alias->name, alias->options ? ", which sets " : "",
                   alias->options ? joined(pool, ", ", alias->options) : "");
    if (plugin->api.functions)
        print_line("Rule functions: %s", joined(pool, ", ", plugin->api.functions));
    print_line("\n%s", plugin->options->len ? "Options:" : "It has no options.");
    FOR_EACH (const struct pav_option, option, plugin->options)
        print_line("  %s (%s)\n      %s", option->name, describe_option_facts(pool, option),
                   option->help ? option->help : "");
    return true;
}

static void describe_event(const struct pav_event *event)
{
    static const char *const kinds[] = {"any", "int", "uint", "float", "bool", "text", "bytes"};
    print_line("%s  [%s]%s%s", event->name, event->provider, event->help ? "  " : "",
               event->help ? event->help : "");
    for (uint32_t i = 0; i < event->n_fields; i++) {
        const struct pav_field *field = event->fields[i];
        print_line("    %-24s %s%s%s%s%s%s", field->name,
                   kinds[field->kind < G_N_ELEMENTS(kinds) ? field->kind : 0],
                   field->unit ? ", " : "", field->unit ? field->unit : "",
                   field->flags & PAV_FIELD_DEFAULT ? ", default" : "", field->help ? "  " : "",
                   field->help ? field->help : "");
    }
}

void describe_events(const struct graph *graph, const char *glob)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    /* Two sources may offer one name, and it is the first that a rule would get. */
    FOR_EACH (const struct event, event, graph->events)
        if (event_answers_to(event, glob) && g_hash_table_add(shown, (void *)event->public.name))
            describe_event(&event->public);
}

static void describe_settings(const struct instance *instance)
{
    struct pool *pool = instance->graph->pool;
    FOR_EACH (const struct pav_option, option, instance->plugin->options) {
        const struct node *given = node_get(instance->keys, option->name);
        if (!given)
            continue;
        const char *text = given->written ? given->written : "";
        if (!given->written)
            FOR_EACH (const struct node, item, given->items)
                text = pool_format(pool, "%s%s%s%s%s", text, *text ? ", " : "",
                                   item->key ? item->key : "", item->key ? "=" : "", item->written);
        print_line("    %s: %s", option->name,
                   option->flags & PAV_OPTION_SECRET ? "(secret)" : text);
    }
}

static void describe_instance(const struct instance *instance)
{
    struct pool *pool = instance->graph->pool;
    const char *name = instance->self.name, *plugin = instance->plugin->name;
    const struct detector *detector = as_detector(instance);
    const char *rule = detector ? detector->rule : NULL;
    print_line("%s %s%s%s%s", kind_name(instance_kind(instance)), name,
               strcmp(name, plugin) == 0 ? "" : pool_format(pool, " (%s)", plugin),
               rule ? ": " : "", rule ? rule : "");
    if (!rule)
        describe_settings(instance);
    if (as_source(instance))
        FOR_EACH (const struct pav_file, file, as_source(instance)->files)
            print_line("    reads %s", file->name);
    FOR_EACH (const struct event, event, instance->graph->events)
        if (event->provider == instance && event->bindings->len > 0)
            print_line("    gives %s%s", event->public.name,
                       event->public.stacks ? ", with stacks" : "");
    FOR_EACH (const struct input, input, instance->inputs)
        if (!input->reading && !(input->flags & PAV_INPUT_OPTIONAL))
            print_line("    waits for %s, which may appear in mid-stream", input->text);
    if (detector && detector->action_names->len > 1)
        print_line("    tells %s",
                   joined(pool, ", ", (const char *const *)detector->action_names->pdata));
    FOR_EACH (const char, note, instance->plan_notes)
        print_line("    %s", note);
}

void describe_plan(const struct graph *graph)
{
    g_autoptr(GPtrArray) instances = graph_instances(graph);
    FOR_EACH (const struct instance, instance, instances)
        describe_instance(instance);
}
