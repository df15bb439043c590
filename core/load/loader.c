#include "load/loader.h"

#include "base/message.h"
#include "base/paths.h"
#include "config/pipeline.h"

#include <stdio.h>
#include <sys/auxv.h>

static struct plugin *add_plugin(struct loader *loader, const char *folder, const char *name)
{
    const char *path = pool_format(loader->pool, "%s/%s.so", folder, name);
    FOR_EACH (struct plugin, known, loader->plugins)
        if (strcmp(known->path, path) == 0)
            return known;
    struct plugin *plugin = pool_new(loader->pool, struct plugin, 1);
    plugin->name = pool_text(loader->pool, name);
    plugin->path = path;
    g_ptr_array_add(loader->plugins, plugin);
    return plugin;
}

static void add_bundled(struct loader *loader, const char *folder, const char *line)
{
    char name[64], kind[64], package[64];
    int length = 0;
    if (*line == '#' || sscanf(line, "%63s %63s %63s %n", name, kind, package, &length) != 3)
        return;
    struct plugin *plugin = add_plugin(loader, folder, name);
    plugin->package = pool_text(loader->pool, package);
    for (uint32_t i = PAV_SOURCE; i <= PAV_ACTION; i++)
        if (strcmp(kind, kind_name(i)) == 0)
            plugin->api.kind = i;
    if (strcmp(line + length, "all") == 0)
        plugin->yields = true;
    else if (line[length])
        plugin->yielded_functions = pool_adopt(loader->pool, g_strsplit(line + length, ",", -1),
                                               (GDestroyNotify)g_strfreev);
}

static bool read_catalog(struct loader *loader, const char *folder, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(pool_format(loader->pool, "%s/catalog", folder), &text, NULL, NULL))
        return refuse(error, folder, "pavcore's plugins are not here; install it again");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        add_bundled(loader, folder, g_strchomp(*line));
    return true;
}

static int compare_precedence(const void *a, const void *b)
{
    return (*(struct plugin *const *)a)->yields - (*(struct plugin *const *)b)->yields;
}

static void add_folder(struct loader *loader, const char *folder)
{
    g_autofree char *resolved = realpath(folder, NULL);
    if (!resolved)
        return;
    GPtrArray *names = path_list_stems(loader->pool, resolved, ".so");
    FOR_EACH (const char, name, names)
        add_plugin(loader, resolved, name);
}

struct loader *loader_new(struct pool *pool, const GPtrArray *folders, GError **error)
{
    struct loader *loader = pool_new(pool, struct loader, 1);
    *loader = (struct loader){.pool = pool, .plugins = pool_list(pool)};
    g_autofree char *resolved = realpath(path_of_plugins(pool), NULL);
    const char *bundled = resolved ? resolved : path_of_plugins(pool);
    if (!read_catalog(loader, bundled, error))
        return NULL;

    FOR_EACH (const char, folder, folders) {
        /* With file capabilities, whoever may run pavcore must not get to choose its code. */
        if (getauxval(AT_SECURE) || !g_file_test(folder, G_FILE_TEST_IS_DIR)) {
            set_error(error, "--plugin-dir", "%s: %s", folder,
                      getauxval(AT_SECURE) ? "not allowed, as pavcore has file capabilities"
                                           : "there is no such folder");
            return NULL;
        }
        add_folder(loader, folder);
    }
    const char *search_path = secure_getenv("PAVCORE_PLUGIN_PATH");
    g_auto(GStrv) listed = g_strsplit(search_path ? search_path : "", ":", -1);
    for (char **folder = listed; *folder; folder++)
        if (g_path_is_absolute(*folder))
            add_folder(loader, *folder);
    add_folder(loader, bundled);
    g_ptr_array_sort(loader->plugins, compare_precedence); /* It is stable. */
    return loader;
}

/* An earlier plugin of the same name, which is the one that counts. */
static const struct plugin *rival_of(const struct loader *loader, const struct plugin *plugin)
{
    FOR_EACH (const struct plugin, other, loader->plugins) {
        if (other == plugin)
            break;
        /* A third party's of another kind takes nothing from one that yields. */
        if (strcmp(other->name, plugin->name) == 0 &&
            (!plugin->yields || other->api.kind == plugin->api.kind))
            return other;
    }
    return NULL;
}

bool loader_offers(struct loader *loader, struct plugin *plugin, uint32_t kind)
{
    if (kind && plugin->api.kind && plugin->api.kind != kind)
        return false;
    if (!plugin->tried) {
        /* A third party's may be loaded only to be asked, and a fault in it must end no run. */
        if (plugin->package)
            plugin_load(loader->pool, plugin);
        else
            plugin_load_with_care(loader->pool, plugin);
        const struct plugin *rival = plugin->problem ? NULL : rival_of(loader, plugin);
        if (rival && plugin->yields)
            plugin->problem = pool_format(loader->pool, "it yields its name to %s", rival->path);
        else if (rival)
            plugin->problem =
                pool_format(loader->pool,
                            "duplicate name: %s is called \"%s\" too; rename or remove one of them",
                            rival->path, plugin->name);
    }
    return !plugin->problem && (!kind || plugin->api.kind == kind);
}

static bool answers_to(const struct plugin *plugin, const char *word,
                       const struct pav_alias **found)
{
    FOR_EACH (const struct pav_alias, alias, plugin->aliases) {
        if (g_ascii_strcasecmp(alias->name, word) == 0) {
            *found = alias;
            return true;
        }
    }
    return g_ascii_strcasecmp(plugin->name, word) == 0;
}

bool matches_any(const char *const *globs, const char *name)
{
    for (; globs && *globs; globs++)
        if (pav_name_matches(*globs, name))
            return true;
    return false;
}

const char *loader_describe_missing(struct loader *loader, uint32_t kind)
{
    const char *text = "";
    FOR_EACH (const struct plugin, plugin, loader->plugins)
        if (plugin->problem && (!kind || !plugin->api.kind || plugin->api.kind == kind))
            text = pool_format(loader->pool, "%s\nThe plugin %s was not asked: %s", text,
                               plugin->package ? plugin->name : plugin->path, plugin->problem);
    return text;
}

/* Installing a plugin changes no pipeline, so a bundled one wins unless it yields. Two third-party
 * plugins with one name are an error. */
static bool check_unique(const struct loader *loader, const struct plugin *plugin, GError **error)
{
    FOR_EACH (const struct plugin, other, loader->plugins) {
        if (other == plugin || other->yields || plugin->yields ||
            strcmp(other->name, plugin->name) != 0)
            continue;
        if (!plugin->package)
            return refuse(
                error, NULL,
                "duplicate name: both %s and %s are called \"%s\"; rename or remove one of them",
                plugin->path, other->path, plugin->name);
        say(PAV_LOG_WARNING, "ignoring %s: its name is a duplicate of the bundled %s; rename it",
            other->path, plugin->path);
    }
    return true;
}

static bool check_usable(struct loader *loader, struct plugin *plugin, uint32_t kind,
                         GError **error)
{
    if (!loader_offers(loader, plugin, 0))
        return refuse(error, NULL, "cannot use the plugin \"%s\" (%s): %s", plugin->name,
                      plugin->path, plugin->problem);
    if (kind && plugin->api.kind != kind)
        return refuse(error, NULL, "\"%s\" belongs with the %ss, not the %ss", plugin->name,
                      kind_name(plugin->api.kind), kind_name(kind));
    return check_unique(loader, plugin, error);
}

/* Without third parties' plugins, this loads nothing. */
static bool is_third_partys(struct loader *loader, struct plugin *plugin, uint32_t kind)
{
    return !plugin->package && loader_offers(loader, plugin, kind);
}

/* The plugin whose file has this name, or whichever that yields to. */
static struct plugin *find_by_file(struct loader *loader, uint32_t kind, const char *word,
                                   const struct pav_alias **alias)
{
    struct plugin *first = NULL, *yielding = NULL;
    FOR_EACH (struct plugin, plugin, loader->plugins) {
        if (g_ascii_strcasecmp(plugin->name, word) != 0)
            continue;
        first = first ? first : plugin;
        yielding = plugin->yields ? plugin : yielding;
    }
    if (!yielding)
        return first;
    FOR_EACH (struct plugin, plugin, loader->plugins)
        if (is_third_partys(loader, plugin, kind) && answers_to(plugin, word, alias))
            return plugin;
    /* One that is broken is reported, rather than replaced in silence. */
    return first->problem ? first : yielding;
}

struct plugin *loader_find(struct loader *loader, uint32_t kind, const char *word,
                           const struct pav_alias **alias, const GPtrArray *others, GError **error)
{
    *alias = NULL;
    struct plugin *named = find_by_file(loader, kind, word, alias);
    if (named)
        return check_usable(loader, named, kind, error) ? named : NULL;

    GPtrArray *names = pool_list(loader->pool);
    if (others)
        g_ptr_array_extend(names, (GPtrArray *)others, NULL, NULL);
    FOR_EACH (struct plugin, plugin, loader->plugins) {
        if (!loader_offers(loader, plugin, kind))
            continue;
        if (answers_to(plugin, word, alias))
            return check_unique(loader, plugin, error) ? plugin : NULL;
        if (!g_ptr_array_find_with_equal_func(names, plugin->name, g_str_equal, NULL))
            g_ptr_array_add(names, (void *)plugin->name);
        FOR_EACH (const struct pav_alias, other, plugin->aliases)
            g_ptr_array_add(names, (void *)other->name);
    }
    set_error(error, NULL, "unknown %s \"%s\"%s%s", kind_name(kind), word,
              suggest(loader->pool, word, names, pool_format(loader->pool, "%ss", kind_name(kind))),
              loader_describe_missing(loader, kind));
    return NULL;
}

bool loader_provides_function(struct loader *loader, const struct plugin *plugin, const char *name)
{
    if (!matches_any(plugin->api.functions, name))
        return false;
    if (matches_any(plugin->yielded_functions, name))
        FOR_EACH (struct plugin, other, loader->plugins)
            if (is_third_partys(loader, other, PAV_DETECTOR) &&
                matches_any(other->api.functions, name))
                return false;
    return true;
}

/* Sources are asked before detectors, so for a source its place in the list is not enough. */
bool loader_offers_event(struct loader *loader, const struct plugin *plugin, const char *name)
{
    if (!matches_any(plugin->api.offers, name))
        return false;
    if (plugin->yields)
        FOR_EACH (struct plugin, other, loader->plugins)
            if (is_third_partys(loader, other, PAV_DETECTOR) &&
                matches_any(other->api.offers, name))
                return false;
    return true;
}
