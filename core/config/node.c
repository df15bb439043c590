#include "config/node.h"

#include "base/message.h"

struct node *node_new(struct pool *pool, enum node_kind kind, const char *place)
{
    struct node *node = pool_new(pool, struct node, 1);
    *node = (struct node){.kind = kind, .place = place, .weight = 1};
    if (kind == NODE_LIST || kind == NODE_MAP)
        node->items = pool_list(pool);
    return node;
}

struct node *node_new_text(struct pool *pool, const char *text, const char *place)
{
    struct node *node = node_new(pool, NODE_TEXT, place);
    node->text = node->written = text;
    return node;
}

const struct node *node_get(const struct node *map, const char *key)
{
    FOR_EACH (const struct node, item, map->items)
        if (strcmp(item->key, key) == 0)
            return item->kind == NODE_NULL ? NULL : item;
    return NULL;
}

const char *node_get_text(const struct node *map, const char *key)
{
    const struct node *node = node_get(map, key);
    return node ? node->text : NULL;
}

void node_set(struct pool *pool, struct node *map, const char *key, const struct node *value)
{
    struct node *copy = pool_copy(pool, value, sizeof *value);
    copy->key = key;
    FOR_EACH (struct node, item, map->items) {
        if (strcmp(item->key, key) == 0) {
            map->items->pdata[item_index] = copy;
            return;
        }
    }
    g_ptr_array_add(map->items, copy);
}

bool node_expect(const struct node *node, enum node_kind kind, GError **error)
{
    static const char *const names[] = {
        [NODE_NULL] = "nothing",
        [NODE_TEXT] = "a single value",
        [NODE_LIST] = "a list (lines that start with \"- \")",
        [NODE_MAP] = "keys with values (\"key: value\")",
    };
    if (node->kind == kind)
        return true;
    return refuse(error, node->place, "%s%sexpected %s, but found %s", node->key ? node->key : "",
                  node->key ? ": " : "", names[kind], names[node->kind]);
}

GPtrArray *node_texts(struct pool *pool, const struct node *node, GError **error)
{
    GPtrArray *texts = pool_list(pool);
    if (node->kind != NODE_MAP && !node->items) {
        if (node->text)
            g_ptr_array_add(texts, (void *)node->text);
        return texts;
    }
    if (node->kind == NODE_MAP && !node_expect(node, NODE_LIST, error))
        return NULL;
    FOR_EACH (const struct node, item, node->items) {
        if (!node_expect(item, NODE_TEXT, error))
            return NULL;
        g_ptr_array_add(texts, (void *)item->text);
    }
    return texts;
}

/* One that is a word of its own and has no quotes, unlike that of `cut -d '|'`. */
static bool has_shell_operator(const char *text, const char *const *words)
{
    static const char *const operators[] = {"|", "||", "&&", ">", ">>"};
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        g_autofree char *bare = g_strconcat(" ", operators[i], " ", NULL);
        if (strstr(text, bare) && g_strv_contains(words, operators[i]))
            return true;
    }
    return false;
}

GPtrArray *node_words(struct pool *pool, const struct node *node, GError **error)
{
    if (node->items || !node->text)
        return node_texts(pool, node, error);
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(node->text, NULL, &words, NULL)) {
        set_error(error, node->place, "%s: the command is empty or has an unclosed quote",
                  node->key);
        return NULL;
    }
    if (has_shell_operator(node->text, (const char *const *)words)) {
        set_error(error, node->place,
                  "%s: no shell is run, so write [sh, -c, \"COMMAND\"] to use |, && or >",
                  node->key);
        return NULL;
    }
    GPtrArray *texts = pool_list(pool);
    for (char **word = words; *word; word++)
        g_ptr_array_add(texts, (void *)pool_text(pool, *word));
    return texts;
}

bool node_expect_keys(struct pool *pool, const struct node *map, const GPtrArray *known,
                      const char *owner, GError **error)
{
    if (!node_expect(map, NODE_MAP, error))
        return false;
    FOR_EACH (const struct node, item, map->items)
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)known, item->key, g_str_equal, NULL))
            return refuse(error, item->place, "unknown key \"%s\" in %s%s", item->key, owner,
                          suggest(pool, item->key, known, "keys"));
    return true;
}

static int compare_keys(const void *first, const void *second)
{
    return g_strcmp0((*(struct node *const *)first)->key, (*(struct node *const *)second)->key);
}

void node_put_identity(GString *out, const struct node *node)
{
    if (node && node->text)
        g_string_append_printf(out, "%zu:%s", strlen(node->text), node->text);
    if (!node || !node->items)
        return;
    g_autoptr(GPtrArray) items = g_ptr_array_copy(node->items, NULL, NULL);
    g_ptr_array_sort(items, compare_keys); /* The sort is stable, so a list keeps its order. */
    g_string_append_c(out, '{');
    FOR_EACH (const struct node, item, items) {
        const char *key = item->key ? item->key : "";
        g_string_append_printf(out, "%zu=%s", strlen(key), key);
        node_put_identity(out, item);
    }
    g_string_append_c(out, '}');
}
