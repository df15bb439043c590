/* Finds plugins, and loads each only when there is a question for it. */
#pragma once

#include "base/pool.h"

struct plugin {
    const char *name; /* Its file's, until it is loaded. */
    const char *path;
    const char *package;                  /* NULL for a third party's. */
    bool yields;                          /* A bundled one that comes after third parties'. */
    const char *const *yielded_functions; /* Or only these do; may be NULL. */
    bool tried;
    const char *problem;   /* Why it cannot be used, or NULL. */
    struct pav_plugin api; /* With the members that it does not know zeroed. */
    GPtrArray *options;    /* struct pav_option */
    GPtrArray *aliases;    /* struct pav_alias */
};

struct loader {
    struct pool *pool;
    GPtrArray *plugins; /* In the order in which to ask them. */
};

struct loader *loader_new(struct pool *pool, const GPtrArray *folders, GError **error);
/* Whether the plugin is usable and of this kind, or of any if that is 0. Loads it if need be. */
bool loader_offers(struct loader *loader, struct plugin *plugin, uint32_t kind);
/* By name or alias, in any case. `*alias` is set if it was one. `others` are further names to
 * suggest, and may be NULL. */
struct plugin *loader_find(struct loader *loader, uint32_t kind, const char *word,
                           const struct pav_alias **alias, const GPtrArray *others, GError **error);
/* Whether a loaded plugin has this rule function, or this event, and need not yield it. */
bool loader_provides_function(struct loader *loader, const struct plugin *plugin, const char *name);
bool loader_offers_event(struct loader *loader, const struct plugin *plugin, const char *name);
/* Whether a name matches one of a plugin's `offers` or `functions`, which may be NULL. */
bool matches_any(const char *const *globs, const char *name);
/* Lines about the plugins of a kind that could not be asked, to end a message with. */
const char *loader_describe_missing(struct loader *loader, uint32_t kind);

/* Loads the plugin at plugin->path, or sets its `problem`. */
void plugin_load(struct pool *pool, struct plugin *plugin);
/* Likewise, but tries it in a child process first, so that a crash is only a problem too. Call it
 * before there is another thread. */
void plugin_load_with_care(struct pool *pool, struct plugin *plugin);
/* Asks a source how sure it is that it can read the file; a third party's, with the same care. */
uint32_t plugin_recognise(struct pool *pool, struct plugin *plugin, const struct pav_file *file);
GPtrArray *option_names(struct pool *pool, const struct plugin *plugin);
