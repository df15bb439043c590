#include "plan/entries.h"

#include "base/message.h"
#include "config/options.h"
#include "graph/files.h"
#include "graph/instance.h"
#include "plan/actions.h"
#include "plan/inputs.h"
#include "plan/secrets.h"

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The plugin that a comparison stands for. */
static const char DEFAULT_DETECTOR[] = "threshold";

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

void entry_set_defaults(struct pool *pool, struct node *keys, const struct node *defaults,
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

const char *entry_free_name(const struct graph *graph, const char *name, bool numbered)
{
    const char *unique = numbered ? pool_format(graph->pool, "%s-1", name) : name;
    for (int i = 2; g_hash_table_contains(graph->instances_by_name, unique); i++)
        unique = pool_format(graph->pool, "%s-%d", name, i);
    return unique;
}

struct instance *entry_imply(struct graph *graph, const struct plugin *plugin, const char *name,
                             const struct node *options, GError **error)
{
    const char *unique = entry_free_name(graph, name, false);
    struct node *keys = node_new(graph->pool, NODE_MAP, NULL);
    if (options)
        entry_set_defaults(graph->pool, keys, options, NULL);
    inherit_settings(graph, keys, plugin->name);
    struct instance *instance = instance_new(graph, plugin, unique, keys, error);
    if (instance)
        instance->implied = true;
    if (as_detector(instance))
        g_ptr_array_add(as_detector(instance)->action_names, NULL);
    return instance;
}

/* A rule is shorthand for keys. Those that the entry gives as well come first. */
static void spell_out_rule(struct pool *pool, const struct rule *rule, const char *place,
                           struct node *keys)
{
    set_default(pool, keys, "plugin", rule->detector ? rule->detector : DEFAULT_DETECTOR, place);
    set_default(pool, keys, "event", span_text(pool, rule->subject), place);
    if (rule->test) {
        set_default(pool, keys, "op", pav_operator_symbol(rule->test->op), place);
        set_default(pool, keys, "value", span_text(pool, rule->test->right->span), place);
    }
    entry_set_defaults(pool, keys, rule->options, place);
    if (rule->actions->len > 0 && !node_get(keys, "actions")) {
        struct node *actions = node_new(pool, NODE_LIST, place);
        FOR_EACH (const char, action, rule->actions)
            g_ptr_array_add(actions->items, node_new_text(pool, action, place));
        node_set(pool, keys, "actions", actions);
    }
}

static void adopt_rule(struct detector *detector, const char *text, const struct rule *rule)
{
    detector->rule = text;
    detector->subject = rule->subject;
    detector->test = rule->test;
    detector->where = rule->where;
    detector->shown = rule->shown;
    if (rule->keys)
        detector_set_keys(detector, rule->keys);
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

static bool read_keys(struct detector *detector, GError **error)
{
    struct pool *pool = detector->instance.graph->pool;
    const struct node *given = node_get(detector->instance.keys, "by");
    GPtrArray *keys = given ? node_texts(pool, given, error) : NULL;
    if (!keys || keys->len == 0)
        return !given || keys;
    g_ptr_array_add(keys, NULL);
    const char *text = pool_adopt(pool, g_strjoinv(", ", (char **)keys->pdata), g_free);
    detector_set_keys(detector, rule_parse_keys(pool, text));
    return true;
}

/* `for` is no reserved key, so a plugin's own option of that name wins. The rule's clause does not
 * go through the key for that reason. */
static bool read_hold(struct detector *detector, const char *clause, GError **error)
{
    const struct pav_option option =
        PAV_OPTION(.name = "for", .type = PAV_OPTION_DURATION, .fallback = clause, .minimum = "0s");
    struct instance *instance = &detector->instance;
    const struct node *given =
        g_hash_table_contains(instance->options, "for") ? NULL : node_get(instance->keys, "for");
    const GArray *values = option_read(instance->graph->pool, &option, given, error);
    if (values && values->len > 0) {
        instance->self.flags |= PAV_INSTANCE_FOR;
        detector->hold = g_array_index(values, struct pav_value, 0).as.i;
    }
    return values != NULL;
}

static bool read_detector_keys(struct instance *detector, GError **error)
{
    struct pool *pool = detector->graph->pool;
    const char *event, *field, *where;
    if (!read_text(detector, "event", NULL, &event, error) ||
        !read_text(detector, "field", NULL, &field, error) ||
        !read_text(detector, "where", NULL, &where, error) ||
        !read_keys(as_detector(detector), error) ||
        !read_text(detector, "description", NULL, &as_detector(detector)->description, error) ||
        !read_text(detector, "severity", CHOICES("info", "warning", "critical"),
                   &as_detector(detector)->severity, error))
        return false;
    if (field && !event) {
        instance_error(detector, "field", error, "\"field\" needs the key \"event\" beside it");
        return false;
    }
    detector->self.subject = event ? subject_of_field(pool, event, field) : NULL;
    const struct syntax *condition = where ? rule_parse_where(pool, where, error) : NULL;
    if (where && !condition)
        return prefix_error(error, node_get(detector->keys, "where")->place, "where");
    as_detector(detector)->where = syntax_and(pool, as_detector(detector)->where, condition);
    return actions_read(as_detector(detector), error);
}

static bool open_files(struct instance *source, GError **error)
{
    FOR_EACH (const struct pav_option, option, source->plugin->options) {
        const char *path;
        for (uint32_t i = 0; option->type == PAV_OPTION_FILES &&
                             (path = pav_option_item(&source->self, option->name, i));
             i++) {
            struct file *file = file_open(source->graph->pool, path, error);
            if (!file ||
                !file_prepare_for(source->graph, file, (struct plugin *)source->plugin, error))
                return prefix_error(error, source->keys->place, source->origin);
            g_ptr_array_add(as_source(source)->files, file);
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
    const char *origin = NULL, *shown = NULL;
    if (text) {
        if (!node_expect(text, NODE_TEXT, error))
            return false;
        bool fine = secrets_parse_rule(graph, text, &rule, &shown, error);
        origin = pool_format(pool, "rule `%s`", shown);
        if (!fine)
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
        instance->origin = origin;
        adopt_rule(as_detector(instance), shown, &rule);
    }
    if (entry->kind == PAV_SOURCE)
        return open_files(instance, error);
    return entry->kind == PAV_ACTION || (read_hold(as_detector(instance), rule.hold, error) &&
                                         read_detector_keys(instance, error));
}

static bool finish_action(struct instance *action, GError **error)
{
    const struct pav_plugin *api = &action->plugin->api;
    const char *findings, *overflow;
    if (!read_text(action, "findings", CHOICES("all", "named"), &findings, error) ||
        !read_text(action, "overflow", CHOICES("drop", "wait"), &overflow, error))
        return false;
    as_action(action)->takes_all_findings =
        findings ? strcmp(findings, "all") == 0 : api->flags & PAV_PLUGIN_ALL_FINDINGS;
    as_action(action)->waits =
        overflow ? strcmp(overflow, "wait") == 0 : api->flags & PAV_PLUGIN_WAITS;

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
    const char *key = detector->self.by                         ? "by"
                      : as_detector(detector)->where            ? "where"
                      : detector->self.flags & PAV_INSTANCE_FOR ? "for"
                      : detector->self.subject                  ? "event"
                                                                : NULL;
    if (has_main || detector->self.function || !key)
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
