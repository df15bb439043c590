#include "plan/actions.h"

#include "base/message.h"
#include "config/options.h"
#include "graph/instance.h"
#include "plan/entries.h"
#include "plan/secrets.h"

/* That of a rule which names none. */
static const char DEFAULT_ACTION[] = "alert";

static struct instance *declared_action(const struct graph *graph, const char *word)
{
    struct instance *exact = g_hash_table_lookup(graph->instances_by_name, word);
    if (exact && instance_kind(exact) == PAV_ACTION)
        return exact;
    FOR_EACH (struct instance, action, graph->actions)
        if (g_ascii_strcasecmp(action->self.name, word) == 0)
            return action;
    return NULL;
}

static struct instance *action_named(struct graph *graph, const char *word, GError **error)
{
    struct instance *action = declared_action(graph, word);
    if (action)
        return action;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const struct instance, other, graph->actions)
        g_ptr_array_add(names, (void *)other->self.name);
    const struct pav_alias *alias;
    const struct plugin *plugin =
        loader_find(graph->loader, PAV_ACTION, word, &alias, names, error);
    if (!plugin)
        return NULL;

    bool presets = alias && alias->options;
    const char *name = presets ? alias->name : plugin->name;
    action = declared_action(graph, name);
    if (action || !presets)
        return action ? action : entry_imply(graph, plugin, name, NULL, error);
    struct entry entry = {
        .kind = PAV_ACTION, .name = name, .keys = node_new(graph->pool, NODE_MAP, NULL)};
    return entry_instantiate(graph, &entry, &action, error) ? action : NULL;
}

/* NAME(key=value) is an action of its own, which gets only the findings of the rules that spell it
 * so. It starts out as the entry of that name, if there is one. */
static struct instance *action_with_options(struct graph *graph, const char *use, const char *name,
                                            struct node *keys, GError **error)
{
    struct pool *pool = graph->pool;
    FOR_EACH (struct action, action, graph->actions)
        if (g_strcmp0(action->use, use) == 0)
            return &action->instance;
    node_set(pool, keys, "findings", node_new_text(pool, "named", NULL));
    const struct instance *model = declared_action(graph, name);
    if (model) {
        struct node *inherited = node_new(pool, NODE_MAP, NULL);
        FOR_EACH (const struct node, item, model->keys->items)
            if (strcmp(item->key, "events") != 0)
                node_set(pool, inherited, item->key, item);
        entry_set_defaults(pool, keys, inherited, model->keys->place);
    }
    if (!node_get(keys, "plugin"))
        node_set(pool, keys, "plugin",
                 node_new_text(pool, model ? model->plugin->name : name, NULL));
    struct entry entry = {
        .kind = PAV_ACTION, .name = entry_free_name(graph, name, true), .keys = keys};
    struct instance *action = NULL;
    if (!entry_instantiate(graph, &entry, &action, error))
        return NULL;
    if (!action) {
        set_error(error, NULL, "leave out %s, rather than switch it off", name);
        return NULL;
    }
    as_action(action)->use = use;
    if (model)
        as_action(model)->is_model = true;
    return action;
}

static bool is_switched_off(const struct graph *graph, const char *name)
{
    const struct entry *entry = g_hash_table_lookup(graph->pipeline->entries_by_name, name);
    return entry && entry->kind == PAV_ACTION &&
           !g_hash_table_contains(graph->instances_by_name, name);
}

static bool add_action(struct detector *detector, const char *word, GError **error)
{
    struct graph *graph = detector->instance.graph;
    struct node *options = node_new(graph->pool, NODE_MAP, NULL);
    const char *name = strchr(word, '(') && !declared_action(graph, word)
                           ? secrets_parse_action(graph, word, options, error)
                           : word;
    if (!name || is_switched_off(graph, name))
        return name != NULL;
    bool has_options = options->items->len > 0;
    struct instance *action = has_options ? action_with_options(graph, word, name, options, error)
                                          : action_named(graph, name, error);
    if (!action)
        return false;
    if (!action->plugin->api.finding && !action->plugin->api.table)
        return refuse(error, NULL, "the action \"%s\" takes events, not findings", name);
    if (!g_ptr_array_find(detector->actions, action, NULL)) {
        g_ptr_array_add(detector->actions, action);
        g_ptr_array_add(detector->action_names, (void *)(has_options ? name : action->self.name));
    }
    return true;
}

bool actions_read(struct detector *detector, GError **error)
{
    const struct instance *instance = &detector->instance;
    struct pool *pool = instance->graph->pool;
    const struct node *given = node_get(instance->keys, "actions");
    GPtrArray *words = given ? node_texts(pool, given, error) : word_list(pool, DEFAULT_ACTION);
    if (!words)
        return false;
    FOR_EACH (const char, word, words)
        if (!add_action(detector, word, error))
            return prefix_error(error, (given ? given : instance->keys)->place, instance->origin);
    return true;
}

/* Annotators have one order for all rules, or two of them could wait for each other. An immediate
 * action cannot wait, so it has to be done before they begin. */
static guint turn_of(const struct action *action)
{
    const struct instance *instance = &action->instance;
    guint place = 0;
    g_ptr_array_find(instance->graph->loader->plugins, instance->plugin, &place);
    if (instance->plugin->api.flags & PAV_PLUGIN_IMMEDIATE)
        return 0;
    return action_annotates(action) ? 1 + place : G_MAXUINT;
}

static int compare_turns(const void *first, const void *second)
{
    const struct action *a = *(struct action *const *)first, *b = *(struct action *const *)second;
    if (turn_of(a) != turn_of(b))
        return turn_of(a) < turn_of(b) ? -1 : 1;
    return action_annotates(a) ? strcmp(a->instance.self.name, b->instance.self.name) : 0;
}

void actions_connect(struct detector *detector)
{
    struct instance *instance = &detector->instance;
    g_ptr_array_add(detector->action_names, NULL);
    FOR_EACH (struct action, action, instance->graph->actions)
        if (action->takes_all_findings && !g_ptr_array_find(detector->actions, action, NULL))
            g_ptr_array_add(detector->actions, action);
    g_ptr_array_sort(detector->actions, compare_turns);
    bool is_annotated = false;
    FOR_EACH (struct action, action, detector->actions) {
        instance->needs_stacks |= action->instance.needs_stacks;
        instance->needs_history = MAX(instance->needs_history, action->instance.needs_history);
        instance->needs_whole_history |= action->instance.needs_whole_history;
        detector->is_measured |= action->instance.plugin->api.measurement != NULL;
        action->follows_annotator |= is_annotated;
        is_annotated |= action_annotates(action);
    }
}
