/* Reads YAML, and so JSON too, into nodes. */
#include "base/message.h"
#include "config/node.h"

#include <errno.h>
#include <yaml.h>

enum { MAX_FILE_SIZE = 4 << 20, MAX_DEPTH = 32, MAX_NODES = 200000, MAX_KEYS = 1000 };

struct reader {
    struct pool *pool;
    const char *name;
    const char *text;
    bool expand;
    yaml_parser_t parser;
    yaml_event_t event; /* The next one to handle. */
    GHashTable *anchors;
    GError **error;
};

static const char *place_of(struct reader *reader, yaml_mark_t mark)
{
    return pool_format(reader->pool, "%s:%zu", reader->name, mark.line + 1);
}

static const char *remedy_for(const struct reader *reader, const char *problem)
{
    /* These pass as plain text, so the parser stumbles only some way behind them. */
    if (g_regex_match_simple("^[ \\t]*(//|/\\*)", reader->text, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return "; a comment starts with #";
    if (g_regex_match_simple("^```", reader->text, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return "; remove the ``` lines around it";
    if (strstr(reader->text, "\u00a0"))
        return "; the file has no-break spaces, as from a web page; replace them with plain ones";
    if (strstr(problem, "mapping values are not allowed"))
        return "; check the indentation, and put a value that holds \": \" in quotes";
    if (strstr(problem, "cannot start any token") || strstr(problem, "tab character"))
        return "; indent with spaces, not tabs, and quote a value that starts with a symbol";
    return "; check the indentation, quotes and brackets";
}

static bool next_event(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return refuse(reader->error, reader->name, "%s at byte %zu; save the file as UTF-8 text",
                      parser->problem, parser->problem_offset);
    const char *context = parser->context
                              ? pool_format(reader->pool, " %s from line %zu", parser->context,
                                            parser->context_mark.line + 1)
                              : "";
    return refuse(reader->error, place_of(reader, parser->problem_mark), "%s%s%s", parser->problem,
                  context, remedy_for(reader, parser->problem));
}

static bool expand_variables(struct reader *reader, struct node *node)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = node->written; *at;) {
        if (g_str_has_prefix(at, "$${")) {
            g_string_append(text, "${");
            at += strlen("$${");
        } else if (g_str_has_prefix(at, "${")) {
            const char *end = strchr(at, '}');
            if (!end)
                return refuse(reader->error, node->place,
                              "\"${\" has no \"}\"; write $${ for the text itself");
            g_autofree char *name = g_strndup(at + 2, end - at - 2);
            if (!g_getenv(name))
                return refuse(reader->error, node->place,
                              "the environment variable %s is not set; set it, or write $${ for "
                              "the text itself",
                              name);
            g_string_append(text, g_getenv(name));
            at = end + 1;
        } else {
            g_string_append_c(text, *at++);
        }
    }
    node->text = pool_text(reader->pool, text->str);
    return true;
}

static bool read_scalar(struct reader *reader, struct node *node)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    node->text = node->written = pool_text(reader->pool, text);
    /* YAML would have `~` be nothing too, but it is an operator here. */
    if (reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (!*text || g_ascii_strcasecmp(text, "null") == 0)) {
        node->kind = NODE_NULL;
        node->text = NULL;
    }
    return !reader->expand || !strstr(text, "${") || expand_variables(reader, node);
}

static struct node *read_node(struct reader *reader, int depth);

static bool add_pair(struct reader *reader, struct node *map, const struct node *key,
                     const struct node *value)
{
    if (!node_expect(key, NODE_TEXT, reader->error))
        return false;
    if (map->items->len >= MAX_KEYS)
        return refuse(reader->error, key->place, "more than %d keys in one place", MAX_KEYS);
    FOR_EACH (const struct node, item, map->items)
        if (strcmp(item->key, key->text) == 0)
            return refuse(reader->error, key->place,
                          "the key \"%s\" is repeated (first at %s); keep one of them", key->text,
                          item->place);
    struct node placed = *value;
    placed.place = key->place;
    node_set(reader->pool, map, key->text, &placed);
    return true;
}

/* `<<: *anchor` supplies the keys that the map does not give itself. */
static void merge_defaults(struct reader *reader, struct node *map)
{
    const struct node *defaults = node_get(map, "<<");
    if (!defaults || defaults->kind != NODE_MAP)
        return;
    g_ptr_array_remove(map->items, (void *)defaults);
    FOR_EACH (const struct node, item, defaults->items)
        if (!node_get(map, item->key))
            node_set(reader->pool, map, item->key, item);
}

static bool read_items(struct reader *reader, struct node *node, int depth)
{
    if (depth >= MAX_DEPTH)
        return refuse(reader->error, node->place, "nested more than %d levels deep", MAX_DEPTH);
    if (!next_event(reader))
        return false;
    while (reader->event.type != YAML_SEQUENCE_END_EVENT &&
           reader->event.type != YAML_MAPPING_END_EVENT) {
        struct node *item = read_node(reader, depth + 1);
        struct node *value = item && node->kind == NODE_MAP ? read_node(reader, depth + 1) : item;
        if (!value)
            return false;
        node->weight += value->weight;
        if (node->weight > MAX_NODES)
            return refuse(reader->error, node->place,
                          "more than %d values, counting those that aliases repeat", MAX_NODES);
        if (node->kind == NODE_LIST)
            g_ptr_array_add(node->items, item);
        else if (!add_pair(reader, node, item, value))
            return false;
    }
    if (node->kind == NODE_MAP)
        merge_defaults(reader, node);
    return true;
}

static struct node *read_alias(struct reader *reader, const char *place)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    struct node *node = g_hash_table_lookup(reader->anchors, name);
    if (!node)
        set_error(reader->error, place, "*%s names no anchor; quote a value that starts with *",
                  name);
    return node && next_event(reader) ? node : NULL;
}

static struct node *read_node(struct reader *reader, int depth)
{
    const yaml_event_t *event = &reader->event;
    const char *place = place_of(reader, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, place);

    enum node_kind kind = NODE_TEXT;
    const yaml_char_t *anchor = event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        kind = NODE_LIST;
        anchor = event->data.sequence_start.anchor;
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        kind = NODE_MAP;
        anchor = event->data.mapping_start.anchor;
    }
    const char *name = pool_text(reader->pool, (const char *)anchor);
    struct node *node = node_new(reader->pool, kind, place);
    if (!(kind == NODE_TEXT ? read_scalar(reader, node) : read_items(reader, node, depth)))
        return NULL;
    if (name)
        g_hash_table_insert(reader->anchors, (void *)name, node);
    return next_event(reader) ? node : NULL;
}

static struct node *read_stream(struct reader *reader)
{
    struct node *root = node_new(reader->pool, NODE_NULL, reader->name);
    while (next_event(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct node *document = next_event(reader) ? read_node(reader, 0) : NULL;
        if (!document)
            return NULL;
        if (document->kind == NODE_NULL)
            continue;
        if (root->kind != NODE_NULL) {
            set_error(reader->error, document->place,
                      "a second document starts here; put it in a file of its own");
            return NULL;
        }
        root = document;
    }
    return NULL;
}

struct node *node_parse(struct pool *pool, const char *name, const char *text, size_t length,
                        bool expand, GError **error)
{
    struct reader reader = {.pool = pool,
                            .name = name,
                            .text = pool_copy(pool, text, length),
                            .expand = expand,
                            .anchors = pool_table_by_name(pool),
                            .error = error};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);
    struct node *root = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return root;
}

struct node *node_load(struct pool *pool, const char *path, bool expand, GError **error)
{
    g_autofree char *text = g_malloc(MAX_FILE_SIZE + 1);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    int problem = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (problem)
        set_error(error, path, "cannot read it: %s", g_strerror(problem));
    else if (length > MAX_FILE_SIZE)
        set_error(error, path, "it is over %d MiB; if it is a recording, give it with -i",
                  MAX_FILE_SIZE >> 20);
    else
        return node_parse(pool, path, text, length, expand, error);
    return NULL;
}
