/* The plugins' part of the JSON Schema. */
#include "generate.h"

#include "config/pipeline.h"
#include "describe.h"

/* Parses JSON that is written with ' in place of ". */
PAV_PRINTF(1) static JsonObject *object_from(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    g_autoptr(JsonNode) node = json_from_string(g_strdelimit(text, "'", '"'), NULL);
    return json_node_dup_object(node);
}

JsonObject *schema_definition(const struct facts *facts, const char *name)
{
    return json_object_get_object_member(
        json_object_get_object_member(facts->schema, "definitions"), name);
}

/* The schema of one value of the option. */
static const char *value_schema(struct pool *pool, const struct pav_option *option)
{
    static const char *const definitions[] = {
        [PAV_OPTION_BOOL] = "bool",    [PAV_OPTION_INT] = "integer",
        [PAV_OPTION_FLOAT] = "number", [PAV_OPTION_DURATION] = "duration",
        [PAV_OPTION_SIZE] = "size",    [PAV_OPTION_TEXT] = "text",
        [PAV_OPTION_LIST] = "list",    [PAV_OPTION_COMMAND] = "list",
        [PAV_OPTION_MAP] = "map",      [PAV_OPTION_FILES] = "list",
    };
    if (option->flags & PAV_OPTION_PERCENT)
        return "{'$ref': '#/definitions/percent'}";
    if (!option->choices || option->type != PAV_OPTION_TEXT)
        return pool_format(pool, "{'$ref': '#/definitions/%s'}", definitions[option->type]);
    g_autofree char *choices = g_strjoinv("', '", (char **)option->choices);
    return pool_format(pool, "{'enum': ['%s']}", choices);
}

static JsonObject *option_schema(struct pool *pool, const struct pav_option *option)
{
    JsonObject *schema = object_from("{'anyOf': [%s, {'$ref': '#/definitions/deferred'}]}",
                                     value_schema(pool, option));
    json_object_set_string_member(
        schema, "description",
        pool_format(pool, "%s (%s)", option->help, describe_option_facts(pool, option)));
    /* A schema cannot compare quantities with units. */
    bool plain = option->type == PAV_OPTION_INT || option->type == PAV_OPTION_FLOAT;
    if (plain && option->minimum)
        json_object_set_double_member(schema, "minimum", g_ascii_strtod(option->minimum, NULL));
    if (plain && option->maximum)
        json_object_set_double_member(schema, "maximum", g_ascii_strtod(option->maximum, NULL));
    return schema;
}

static void allow_key(JsonObject *from, const char *name, JsonNode *value, void *keys)
{
    json_object_set_boolean_member(keys, name, TRUE);
}

/* No option is required here, since --set or another file may give it. */
static JsonObject *entry_schema(const struct facts *facts, const struct plugin *plugin)
{
    JsonObject *schema = object_from("{'properties': {}, 'additionalProperties': false}");
    json_object_set_string_member(schema, "description", plugin->api.summary);
    JsonObject *keys = json_object_get_object_member(schema, "properties");
    const char *owners[] = {"entry", kind_name(plugin->api.kind)};
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++)
        json_object_foreach_member(
            json_object_get_object_member(schema_definition(facts, owners[i]), "properties"),
            allow_key, keys);
    FOR_EACH (const struct pav_option, option, plugin->options)
        json_object_set_object_member(keys, option->name, option_schema(facts->pool, option));
    return schema;
}

/* The patterns of a schema have no flag for it. */
static const char *in_any_case(struct pool *pool, const char *word)
{
    const char *pattern = "";
    for (const char *c = word; *c; c++)
        pattern = g_ascii_isalpha(*c) ? pool_format(pool, "%s[%c%c]", pattern, g_ascii_tolower(*c),
                                                    g_ascii_toupper(*c))
                                      : pool_format(pool, "%s%c", pattern, *c);
    return pattern;
}

/* An entry names its plugin with `plugin`, else in its `rule`, else with `name`. */
static JsonObject *dispatch_schema(struct pool *pool, const struct plugin *plugin)
{
    const char *names = in_any_case(pool, plugin->name);
    FOR_EACH (const struct pav_alias, alias, plugin->aliases)
        names = pool_format(pool, "%s|%s", names, in_any_case(pool, alias->name));
    return object_from(
        "{'if': {'anyOf': ["
        "  {'required': ['plugin'], 'properties': {'plugin': {'pattern': '^(%s)$'}}},"
        "  {'required': ['rule'], 'properties': {'plugin': false,"
        "                                        'rule': {'pattern': '%s +(%s)([ (:]|$)'}}},"
        "  {'required': ['name'], 'properties': {'plugin': false, 'rule': false,"
        "                                        'name': {'pattern': '^(%s)$'}}}]},"
        " 'then': {'$ref': '#/definitions/plugin-%s'}}",
        names, in_any_case(pool, "isAnomaly"), names, names, plugin->name);
}

/* Matches the name with one letter added, dropped, changed, or swapped with the next. */
static void append_slips(GString *pattern, const char *name)
{
    g_string_append_printf(pattern, "%s%s.?", pattern->len ? "|" : "", name);
    for (int i = 0; name[i]; i++) {
        g_string_append_printf(pattern, "|%.*s(.%c|.?)%s", i, name, name[i], name + i + 1);
        if (name[i + 1])
            g_string_append_printf(pattern, "|%.*s%c%c%s", i, name, name[i + 1], name[i],
                                   name + i + 2);
    }
}

/* Any name may be a third party's, unless it looks like a slip, or is a plugin of another kind. */
static JsonObject *name_schema(const struct facts *facts, uint32_t kind)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) slips = g_string_new(NULL);
    FOR_EACH (const struct plugin, plugin, facts->plugins) {
        if (plugin->api.kind == kind)
            g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", plugin->name);
        append_slips(slips, plugin->name);
    }
    return object_from(
        "{'anyOf': [{'enum': [%s]}, {'type': 'string', 'not': {'pattern': '^(%s)$'}}]}", names->str,
        slips->str);
}

void schema_add_plugins(const struct facts *facts)
{
    struct pool *pool = facts->pool;
    JsonObject *definitions = json_object_get_object_member(facts->schema, "definitions");
    for (uint32_t kind = PAV_SOURCE; kind <= PAV_ACTION; kind++)
        json_object_set_object_member(definitions, pool_format(pool, "%s-name", kind_name(kind)),
                                      name_schema(facts, kind));
    FOR_EACH (const struct plugin, plugin, facts->plugins) {
        if (plugin->problem)
            continue;
        json_object_set_object_member(definitions, pool_format(pool, "plugin-%s", plugin->name),
                                      entry_schema(facts, plugin));
        JsonObject *of_kind = schema_definition(facts, kind_name(plugin->api.kind));
        json_array_add_object_element(json_object_get_array_member(of_kind, "allOf"),
                                      dispatch_schema(pool, plugin));
    }
}
