/* Reads JSON fast enough for logs of gigabytes: jsmn's tokens, checked and turned into a tree that
 * points into the text. It also takes NaN, Infinity and trailing commas. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

#define JSON_DEPTH_LIMIT 256

enum json_item_type { JSON_ITEM_SCALAR, JSON_ITEM_OBJECT, JSON_ITEM_ARRAY };

struct json_item {
    /* Text is unescaped and ends with a NUL. Absent for null, an object or an array. */
    struct pav_value value;
    const char *key; /* Likewise; NULL unless it is a member of an object. */
    const char *raw; /* A number as it was written, with no NUL after it. */
    uint32_t key_length;
    uint32_t raw_length;
    enum json_item_type type;
    uint32_t count;               /* Of its members or elements. */
    const struct json_item *next; /* In the same object or array, or NULL. */
};

/* Holds one document at a time, and reuses its memory for the next. */
struct json_tree;

struct json_tree *json_tree_new(void);
void json_tree_free(struct json_tree *tree);
typedef struct json_tree JsonTree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonTree, json_tree_free)

/* Returns the root, or NULL. It rewrites `text`. The items last as long as that does, and until
 * the next call; each takes about 100 bytes. */
const struct json_item *json_tree_parse(struct json_tree *tree, char *text, size_t length);
/* After a failure: a static text that says what is wrong. `offset` may be NULL. */
const char *json_tree_problem(const struct json_tree *tree, size_t *offset);

/* The first member or element. Takes NULL, and returns NULL if there is none. */
static inline const struct json_item *json_item_first(const struct json_item *item)
{
    return item && item->count > 0 ? item + 1 : NULL;
}

/* Likewise, the first member of that name. */
const struct json_item *json_item_member(const struct json_item *object, const char *key);
/* That member's value; never NULL, but absent if there is none. */
const struct pav_value *json_item_value(const struct json_item *object, const char *key);
