/* What the user asked for: pipeline files, rules and --set, merged, but not yet checked against
 * the plugins. */
#pragma once

#include "config/node.h"

struct entry {
    uint32_t kind; /* A pav_plugin_kind; 0 if only --set has spoken of it. */
    const char *name;
    struct node *keys;
    const void *document; /* Where it was last given, since one file may give it only once. */
    bool used;
};

struct pipeline {
    struct pool *pool;
    GPtrArray *paths; /* Of the files that it was read from. */
    GPtrArray *entries;
    GHashTable *entries_by_name;
    const struct node *target; /* A map, or NULL. */
    unsigned n_unnamed_rules;
};

struct pipeline *pipeline_new(struct pool *pool);
bool pipeline_add_document(struct pipeline *pipeline, const struct node *root, GError **error);
/* `rules` is a list, or one rule. */
bool pipeline_add_rules(struct pipeline *pipeline, const struct node *rules, GError **error);
/* Adds an entry, or overrides the one of the same name key by key. */
bool pipeline_add_entry(struct pipeline *pipeline, uint32_t kind, const struct node *keys,
                        const void *document, GError **error);
/* Takes NAME.KEY=VALUE. */
bool pipeline_set(struct pipeline *pipeline, const char *assignment, GError **error);

/* A digest of its entries. Planning adds to them, so take it before. */
const char *pipeline_digest(const struct pipeline *pipeline);
/* An unnamed rule that `earlier` has too gets the name that it has there, and any other gets a
 * number that has not been used. So a name never comes to mean another rule. */
void pipeline_keep_names(struct pipeline *pipeline, const struct pipeline *earlier);

/* "source", "detector" or "action". */
const char *kind_name(uint32_t kind);
/* A list of the words in a text, which are separated by spaces. */
GPtrArray *word_list(struct pool *pool, const char *words);
