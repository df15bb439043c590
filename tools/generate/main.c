/* generate SCHEMA [TEMPLATE]: prints the template filled in or, with none, the completed schema. */
#include "generate.h"

#include "base/message.h"
#include "base/paths.h"

#include <stdio.h>

static const struct {
    const char *text;
    void (*write)(GString *out, const struct facts *facts);
} placeholders[] = {
    {"@FLAGS@\n", man_write_flags},
    {"@PIPELINES@\n", man_write_pipelines},
    {"@KEYS@\n", man_write_keys},
    {"@PLUGINS@\n", man_write_plugins},
    {"# @TABLES@\n", completion_write_tables},
};

static bool load_plugins(struct facts *facts, GError **error)
{
    struct loader *loader = loader_new(facts->pool, pool_list(facts->pool), error);
    if (!loader)
        return false;
    FOR_EACH (struct plugin, plugin, loader->plugins) {
        if (!plugin->package)
            continue;
        if (!loader_offers(loader, plugin, 0) && g_file_test(plugin->path, G_FILE_TEST_EXISTS))
            return refuse(error, plugin->path, "%s", plugin->problem);
        g_ptr_array_add(facts->plugins, plugin);
    }
    return true;
}

static bool print_template(const struct facts *facts, const char *path, GError **error)
{
    g_autofree char *template = NULL;
    if (!g_file_get_contents(path, &template, NULL, error))
        return false;
    g_autoptr(GString) text = g_string_new(template);
    g_string_replace(text, "@VERSION@", PAVCORE_VERSION, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(placeholders); i++) {
        g_autoptr(GString) part = g_string_new(NULL);
        placeholders[i].write(part, facts);
        g_string_replace(text, placeholders[i].text, part->str, 0);
    }
    fputs(text->str, stdout);
    return true;
}

static bool generate(struct pool *pool, const char *schema_path, const char *template_path,
                     GError **error)
{
    g_autoptr(JsonParser) parser = json_parser_new();
    if (!json_parser_load_from_file(parser, schema_path, error))
        return false;
    struct facts facts = {
        .pool = pool,
        .plugins = pool_list(pool),
        .pipelines = path_list_stems(pool, path_of_pipelines(pool), ".yaml"),
        .schema = json_node_get_object(json_parser_get_root(parser)),
    };
    if (!load_plugins(&facts, error))
        return false;
    if (template_path)
        return print_template(&facts, template_path, error);

    schema_add_plugins(&facts);
    g_autofree char *text = json_to_string(json_parser_get_root(parser), TRUE);
    puts(text);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fputs("Usage: generate SCHEMA [TEMPLATE]\n", stderr);
        return EXIT_MISTAKE;
    }
    struct pool pool = {0};
    g_autoptr(GError) error = NULL;
    if (!generate(&pool, argv[1], argv[2], &error))
        say(PAV_LOG_ERROR, "%s", error->message);
    pool_clear(&pool);
    return error ? EXIT_FAILED : EXIT_FINE;
}
