/* A YAML document as a tree that remembers where everything was written. */
#pragma once

#include "base/pool.h"

enum node_kind { NODE_NULL, NODE_TEXT, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    const char *place;
    const char *text;
    const char *written; /* The text before ${VAR} was replaced, which is safe to show. */
    const char *key;     /* If this is a value in a map. */
    GPtrArray *items;    /* Of a list or a map. */
    bool is_setting;     /* It is from --set. */
    size_t weight;       /* The nodes in it, with aliases expanded. */
};

struct node *node_new(struct pool *pool, enum node_kind kind, const char *place);
struct node *node_new_text(struct pool *pool, const char *text, const char *place);
/* NULL if the map lacks the key or leaves it empty. */
const struct node *node_get(const struct node *map, const char *key);
const char *node_get_text(const struct node *map, const char *key);
/* Appends a text that is the same only for nodes with the same content. Takes NULL. */
void node_put_identity(GString *out, const struct node *node);
/* Replaces or adds a key's value. */
void node_set(struct pool *pool, struct node *map, const char *key, const struct node *value);
/* The items of a list of single values, or a single value as a list of one. */
GPtrArray *node_texts(struct pool *pool, const struct node *node, GError **error);
/* Like node_texts, but a single value is split into words as a shell would split it. */
GPtrArray *node_words(struct pool *pool, const struct node *node, GError **error);
/* Refuses a node of another kind. */
bool node_expect(const struct node *node, enum node_kind kind, GError **error);
/* Refuses a map with a key that is not in `known`. */
bool node_expect_keys(struct pool *pool, const struct node *map, const GPtrArray *known,
                      const char *owner, GError **error);

/* Both return NULL on error. `expand` replaces ${VAR} from the environment. */
struct node *node_parse(struct pool *pool, const char *name, const char *text, size_t length,
                        bool expand, GError **error);
struct node *node_load(struct pool *pool, const char *path, bool expand, GError **error);
