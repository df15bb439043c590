/* Checks what a plugin says of itself. */
#include "checker.h"
#include "config/options.h"

static void inspect_options(struct pool *pool, const struct plugin *plugin)
{
    GHashTable *names = pool_table_by_name(pool);
    FOR_EACH (const struct pav_option, option, plugin->options) {
        g_autoptr(GError) error = NULL;
        if (!g_hash_table_add(names, (void *)option->name))
            breach("the option \"%s\" is declared twice", option->name);
        if (!option->help)
            breach("the option \"%s\" has no help", option->name);
        if (!option_read(pool, option, NULL, &error))
            breach("%s", error->message);
        if (option->type == PAV_OPTION_FILES && plugin->api.kind != PAV_SOURCE)
            breach("the option \"%s\" takes recordings, which only a source can", option->name);
    }
}

static void inspect_callbacks(const struct pav_plugin *api)
{
    const struct {
        const char *name;
        bool present;
        uint32_t kind;
    } members[] = {
        {"recognise", api->recognise, PAV_SOURCE},
        {"find", api->find, PAV_SOURCE},
        {"run", api->run, PAV_SOURCE},
        {"consume", api->consume, PAV_DETECTOR},
        {"advance", api->advance, PAV_DETECTOR},
        {"forget", api->forget, PAV_DETECTOR},
        {"functions", api->functions, PAV_DETECTOR},
        {"finding", api->finding, PAV_ACTION},
        {"row", api->row, PAV_ACTION},
        {"table", api->table, PAV_ACTION},
        {"tick", api->tick, PAV_ACTION},
        {"reopen", api->reopen, PAV_ACTION},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (members[i].present && members[i].kind != api->kind)
            breach("it sets `%s`, which is used only in %ss", members[i].name,
                   kind_name(members[i].kind));
}

/* A reader of files meets every file that a user gives, so it has to stand odd ones. */
static void inspect_recogniser(const struct pav_plugin *api)
{
    enum { CERTAIN = 100 };
    static const char noise[] = "\x01\xfe\x02\xfd\x03\xfc\x04\xfb\x05\xfa\x06\xf9\x07\xf8\x08\xf7";
    for (size_t size = 0; api->recognise && size < sizeof noise; size++) {
        g_autofree char *head = g_strndup(noise, size);
        struct pav_file file = {.size = sizeof file,
                                .fd = -1,
                                .name = "noise",
                                .head = (uint8_t *)head,
                                .head_size = size};
        if (api->recognise(&file) >= CERTAIN)
            breach(
                "`recognise` is certain of a file of noise, and would take other sources' files");
    }
}

void inspect_description(struct pool *pool, const struct plugin *plugin)
{
    if (!plugin->api.summary || strchr(plugin->api.summary, '\n'))
        breach("its `summary` has to be one line");
    if (!g_str_has_suffix(plugin->path, pool_format(pool, "/%s.so", plugin->name)))
        breach("its file should be called %s.so, after the plugin", plugin->name);
    inspect_options(pool, plugin);
    inspect_callbacks(&plugin->api);
    inspect_recogniser(&plugin->api);
}
