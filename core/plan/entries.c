#include "plan/entries.h"

#include "config/options.h"
#include "instance.h"
#include "message.h"
#include "plan/files.h"
#include "plan/inputs.h"

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The plugins that the rule language itself stands for. */
static const char DEFAULT_DETECTOR[] = "threshold";
static const char DEFAULT_ACTION[] = "alert";

static void set_default(struct pool *pool, struct node *keys, const char *key, const char *text,
                        const char *place)
{
    if (text && !node_get(keys, key))
        node_set(pool, keys, key, node_new_text(pool, text, place));
}

static void set_default_assignment(struct pool *pool, struct node *keys, const char *assignment,
                                   const char *place)
{
    size_t length = strcspn(assignment, "=");
    set_default(pool, keys, pool_copy(pool, assignment, length),
                assignment[length] ? assignment + length + 1 : NULL, place);
}

static void set_defaults(struct pool *pool, struct node *keys, const struct node *defaults,
                         const char *place)
{
    FOR_EACH (const struct node, item, defaults->items) {
        struct node placed = *item;
        placed.place = place;
        if (!node_get(keys, item->key))
            node_set(pool, keys, item->key, &placed);
    }
}

/* `--set PLUGIN.KEY=VALUE` reaches every instance of a plugin, unless an entry has that name. It
 * yields only to a --set that names the instance. */
static void inherit_settings(struct graph *graph, struct node *keys, const char *name)
{
    struct entry *settings = g_hash_table_lookup(graph->pipeline->entries_by_name, name);
    if (!settings || settings->kind)
        return;
    settings->used = true;
    FOR_EACH (const struct node, item, settings->keys->items) {
        const struct node *own = node_get(keys, item->key);
        if (!own || !own->is_setting)
            node_set(graph->pool, keys, item->key, item);
    }
}

struct instance *entry_imply(struct graph *graph, const struct plugin *plugin, const char *name,
                             const struct node *options, GError **error)
{
    const char *unique = name;
    for (int i = 2; g_hash_table_contains(graph->instances_by_name, unique); i++)
        unique = pool_format(graph->pool, "%s-%d", name, i);
    struct node *keys = node_new(graph->pool, NODE_MAP, NULL);
    if (options)
        set_defaults(graph->pool, keys, options, NULL);
    inherit_settings(graph, keys, plugin->name);
    struct instance *instance = instance_new(graph, plugin, unique, keys, error);
    if (instance) {
        instance->implied = true;
        g_ptr_array_add(instance->action_names, NULL);
    }
    return instance;
}

/* A rule is shorthand for keys. Those that the entry gives as well come first. */
static void spell_out_rule(struct pool *pool, const struct rule *rule, const char *place,
                           struct node *keys)
{
    set_default(pool, keys, "plugin", rule->detector ? rule->detector : DEFAULT_DETECTOR, place);
    set_default(pool, keys, "event", rule->subject, place);
    set_default(pool, keys, "by", rule->by, place);
    if (rule->test.op) {
        set_default(pool, keys, "op", pav_operator_symbol(rule->test.op), place);
        set_default(pool, keys, "value", rule->test.value, place);
    }
    set_defaults(pool, keys, rule->options, place);
    if (rule->actions->len > 0 && !node_get(keys, "actions")) {
        struct node *actions = node_new(pool, NODE_LIST, place);
        FOR_EACH (const char, action, rule->actions)
            g_ptr_array_add(actions->items, node_new_text(pool, action, place));
        node_set(pool, keys, "actions", actions);
    }
}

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

static bool read_actions(struct instance *detector, GError **error)
{
    struct graph *graph = detector->graph;
    const struct node *given = node_get(detector->keys, "actions");
    GPtrArray *words =
        given ? node_texts(graph->pool, given, error) : word_list(graph->pool, DEFAULT_ACTION);
    if (!words)
        return false;
    FOR_EACH (const char, word, words) {
        const struct entry *entry = g_hash_table_lookup(graph->pipeline->entries_by_name, word);
        if (entry && entry->kind == PAV_ACTION &&
            !g_hash_table_contains(graph->instances_by_name, word))
            continue; /* It is not enabled. */
        struct instance *action = action_named(graph, word, error);
        if (!action)
            return prefix_error(error, (given ? given : detector->keys)->place, detector->origin);
        if (!action->plugin->api.finding && !action->plugin->api.table) {
            instance_error(detector, "actions", error,
                           "the action \"%s\" takes events, not findings", word);
            return false;
        }
        if (!g_ptr_array_find(detector->actions, action, NULL)) {
            g_ptr_array_add(detector->actions, action);
            g_ptr_array_add(detector->action_names, (void *)action->self.name);
        }
    }
    return true;
}

static bool read_text(const struct instance *instance, const char *key, const char *const *choices,
                      const char **text, GError **error)
{
    struct pav_option option = PAV_OPTION(.name = key, .type = PAV_OPTION_TEXT, .choices = choices);
    struct pav_value value;
    bool fine = option_read_key(instance->graph->pool, &option, instance->keys, &value, error);
    *text = value.kind == PAV_TEXT ? value.as.text : NULL;
    return fine;
}

static bool read_detector_keys(struct instance *detector, GError **error)
{
    struct pool *pool = detector->graph->pool;
    const char *event, *field, *where;
    if (!read_text(detector, "event", NULL, &event, error) ||
        !read_text(detector, "field", NULL, &field, error) ||
        !read_text(detector, "where", NULL, &where, error) ||
        !read_text(detector, "by", NULL, &detector->self.by, error) ||
        !read_text(detector, "description", NULL, &detector->description, error) ||
        !read_text(detector, "severity", CHOICES("info", "warning", "critical"),
                   &detector->severity, error))
        return false;
    if (field && !event) {
        instance_error(detector, "field", error, "\"field\" needs the key \"event\" beside it");
        return false;
    }
    detector->self.subject = event ? subject_join(pool, event, field) : NULL;
    if (where && !rule_parse_where(pool, where, detector->where, error))
        return prefix_error(error, node_get(detector->keys, "where")->place, "where");
    return read_actions(detector, error);
}

static bool open_files(struct instance *source, GError **error)
{
    FOR_EACH (const struct pav_option, option, source->plugin->options) {
        const char *path;
        for (uint32_t i = 0; option->type == PAV_OPTION_FILES &&
                             (path = pav_option_item(&source->self, option->name, i));
             i++) {
            struct file *file = file_open(source->graph->pool, path, error);
            if (!file)
                return prefix_error(error, source->keys->place, source->origin);
            g_ptr_array_add(source->files, file);
        }
    }
    return true;
}

bool entry_instantiate(struct graph *graph, struct entry *entry, struct instance **made,
                       GError **error)
{
    static const struct pav_option enabled_option =
        PAV_OPTION(.name = "enabled", .type = PAV_OPTION_BOOL, .fallback = "true");
    struct pool *pool = graph->pool;
    struct node *keys = entry->keys;
    struct pav_value enabled;
    if (!option_read_key(pool, &enabled_option, keys, &enabled, error) || !enabled.as.i)
        return enabled.kind != PAV_NONE;

    struct rule rule = {0};
    const struct node *text = entry->kind == PAV_DETECTOR ? node_get(keys, "rule") : NULL;
    const char *origin = text ? pool_format(pool, "rule `%s`", text->text ? text->text : "") : NULL;
    if (text) {
        if (!node_expect(text, NODE_TEXT, error))
            return false;
        if (!rule_parse(pool, text->text, &rule, error))
            return prefix_error(error, text->place, origin);
        spell_out_rule(pool, &rule, text->place, keys);
    }

    set_default(pool, keys, "plugin", entry->name, keys->place);
    const struct node *word = node_get(keys, "plugin");
    if (!node_expect(word, NODE_TEXT, error))
        return false;
    const struct pav_alias *alias;
    const struct plugin *plugin =
        loader_find(graph->loader, entry->kind, word->text, &alias, NULL, error);
    if (!plugin)
        return prefix_error(error, word->place, origin);
    for (const char *const *preset = alias ? alias->options : NULL; preset && *preset; preset++)
        set_default_assignment(pool, keys, *preset, word->place);
    inherit_settings(graph, keys, plugin->name);

    struct instance *instance = *made = instance_new(graph, plugin, entry->name, keys, error);
    if (!instance)
        return false;
    if (text) {
        instance->rule = text->text;
        instance->origin = origin;
        instance->where = rule.where;
    }
    if (entry->kind == PAV_SOURCE)
        return open_files(instance, error);
    return entry->kind == PAV_ACTION || read_detector_keys(instance, error);
}

static bool finish_action(struct instance *action, GError **error)
{
    const struct pav_plugin *api = &action->plugin->api;
    const char *findings, *overflow;
    if (!read_text(action, "findings", CHOICES("all", "named"), &findings, error) ||
        !read_text(action, "overflow", CHOICES("drop", "wait"), &overflow, error))
        return false;
    action->takes_all_findings =
        findings ? strcmp(findings, "all") == 0 : api->flags & PAV_PLUGIN_ALL_FINDINGS;
    action->waits = overflow ? strcmp(overflow, "wait") == 0 : api->flags & PAV_PLUGIN_WAITS;

    const struct node *given = node_get(action->keys, "events");
    if (!given)
        return true;
    if (!api->row) {
        instance_error(action, "events", error, "this action takes only findings, not `events`");
        return false;
    }
    GPtrArray *events = node_texts(action->graph->pool, given, error);
    if (events)
        FOR_EACH (const char, event, events)
            host_subscribe(&action->self, event, 0);
    return events != NULL;
}

/* A key that nothing reads would be a rule that silently does something else. */
static bool check_keys_apply(struct instance *detector, GError **error)
{
    bool has_main = false;
    FOR_EACH (const struct input, input, detector->inputs)
        has_main |= (input->flags & PAV_INPUT_MAIN) != 0;
    const char *key = detector->self.by ? "by" : detector->where->len ? "where" : "event";
    if (has_main || detector->self.function ||
        !(detector->self.by || detector->where->len || detector->self.subject))
        return true;
    instance_error(detector, key, error,
                   "the %s detector chooses its own events, and takes no `%s`",
                   detector->plugin->name, key);
    return false;
}

bool entry_create(struct instance *instance, GError **error)
{
    instance->created = true;
    if (!instance_check(instance, instance_call(instance, create), error))
        return false;
    if (instance_kind(instance) == PAV_ACTION)
        return finish_action(instance, error);
    return instance_kind(instance) == PAV_SOURCE || check_keys_apply(instance, error);
}

void entry_connect_actions(struct instance *detector)
{
    g_ptr_array_add(detector->action_names, NULL);
    FOR_EACH (struct instance, action, detector->graph->actions)
        if (action->takes_all_findings && !g_ptr_array_find(detector->actions, action, NULL))
            g_ptr_array_add(detector->actions, action);
    FOR_EACH (const struct instance, action, detector->actions) {
        detector->needs_stacks |= action->needs_stacks;
        detector->needs_history = MAX(detector->needs_history, action->needs_history);
    }
}
