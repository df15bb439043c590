/* The lists in the manual pages, as roff. */
#include "generate.h"

#include "config/arguments.h"
#include "describe.h"

/* Writes a line of running text after `request`, which may be empty. */
PAV_PRINTF(3) static void write_line(GString *out, const char *request, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list values;
    va_start(values, format);
    g_string_vprintf(text, format, values);
    va_end(values);
    g_string_replace(text, "\\", "\\e", 0);
    g_string_replace(text, "-", "\\-", 0);
    g_string_replace(text, "\"", "\\(dq", 0);
    /* Or a leading dot would make a request of it. */
    g_string_append_printf(out, "%s\\&%s\n", request, text->str);
}

void man_write_flags(GString *out, const struct facts *facts)
{
    for (const struct flag *flag = all_flags; flag->help; flag++) {
        const char *letter =
            flag->code < FIRST_LONG_FLAG ? pool_format(facts->pool, "-%c, ", flag->code) : "";
        write_line(out, ".TP\n.B ", "%s--%s%s%s", letter, flag->name, flag->argument ? " " : "",
                   flag->argument ? flag->argument : "");
        write_line(out, "", "%s.", flag->help);
    }
}

void man_write_pipelines(GString *out, const struct facts *facts)
{
    FOR_EACH (const char, name, facts->pipelines)
        write_line(out, ".B ", "%s%s", name, name_index + 1 < facts->pipelines->len ? "," : ".");
}

static void write_key(JsonObject *keys, const char *name, JsonNode *key, void *out)
{
    write_line(out, ".TP\n.B ", "%s", name);
    write_line(out, "", "%s",
               json_object_get_string_member(json_node_get_object(key), "description"));
}

void man_write_keys(GString *out, const struct facts *facts)
{
    static const char *const names[] = {"target", "entry", "detector", "action"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        JsonObject *definition = schema_definition(facts, names[i]);
        write_line(out, ".SS ", "%s", json_object_get_string_member(definition, "title"));
        json_object_foreach_member(json_object_get_object_member(definition, "properties"),
                                   write_key, out);
    }
}

static void write_plugin(GString *out, struct pool *pool, const struct plugin *plugin)
{
    write_line(out, ".SS ", "%s", plugin->name);
    write_line(out, "", "%s.", plugin->api.summary);
    FOR_EACH (const struct pav_alias, alias, plugin->aliases)
        write_line(out, "", "Also called %s.", alias->name);
    if (plugin->api.functions) {
        g_autofree char *functions = g_strjoinv(", ", (char **)plugin->api.functions);
        write_line(out, "", "Rule functions: %s.", functions);
    }
    if (strcmp(plugin->package, "pavcore") != 0)
        write_line(out, "", "In the package %s.", plugin->package);
    FOR_EACH (const struct pav_option, option, plugin->options) {
        write_line(out, ".TP\n.B ", "%s", option->name);
        write_line(out, "", "%s", option->help);
        write_line(out, ".br\n", "(%s)", describe_option_facts(pool, option));
    }
}

void man_write_plugins(GString *out, const struct facts *facts)
{
    for (uint32_t kind = PAV_SOURCE; kind <= PAV_ACTION; kind++) {
        g_autofree char *heading = g_ascii_strup(kind_name(kind), -1);
        g_string_append_printf(out, ".SH %sS\n", heading);
        FOR_EACH (const struct plugin, plugin, facts->plugins)
            if (plugin->api.kind == kind && !plugin->problem)
                write_plugin(out, facts->pool, plugin);
    }
}
