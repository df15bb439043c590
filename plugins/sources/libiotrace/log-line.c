/* Nearly every line is plain: no escapes, no fractions, little nesting. One pass over such a line
 * is several times as fast as building a tree, which is left for the others and for saying what is
 * wrong with a bad one. Lines also resemble each other, so each key is first compared with the one
 * that the previous line had in its place. */
#include "log-line.h"

#include "words.h"

#include "common/parse/json.h"

enum { MAX_PLAIN_DEPTH = 4, MAX_REMEMBERED_KEYS = 32, REMEMBERED_WORDS = 3 };

/* A key with its quotes and its colon, as words that can be compared at once. */
struct remembered_key {
    uint64_t words[REMEMBERED_WORDS];
    uint64_t masks[REMEMBERED_WORDS];
    size_t length;
    unsigned depth;
    enum key key;
};

struct log_parser {
    struct json_tree *tree;
    struct remembered_key keys[MAX_REMEMBERED_KEYS]; /* The first keys of the previous line. */
    unsigned n_keys;
};

/* The keys that lead to a value, joined as key_find() wants them. */
struct path {
    char text[MAX_KEY_LENGTH];
    size_t length; /* More than fits, if it is too long to be of interest. */
};

static void path_append(struct path *path, size_t start, struct piece name)
{
    path->length = start + name.length;
    if (path->length < sizeof path->text) {
        memcpy(path->text + start, name.text, name.length);
        path->text[path->length] = '_';
    }
}

static enum key path_key(struct path *path, size_t start, struct piece name)
{
    if (start == 0)
        return key_find(name.text, name.length);
    path_append(path, start, name);
    return path->length < sizeof path->text ? key_find(path->text, path->length) : KEY_OTHER;
}

/* ---- Plain lines. Each function returns the place after what it read, or NULL to give up. -----
 */

struct scan {
    const char *end; /* Where the NUL is. */
    struct record *record;
    struct path path;
    struct log_parser *parser;
    unsigned n_keys; /* So far in this line. */
};

static const char *skip_space(const char *at)
{
    return *at == ' ' ? at + 1 : at;
}

static inline const char *scan_string(const struct scan *scan, const char *at, struct piece *piece)
{
    if (*at != '"')
        return NULL;
    piece->text = ++at;
    for (uint64_t marks = 0; !marks && scan->end - at >= 8; at += marks ? first_marked(marks) : 8)
        marks = word_find(load_word(at), '"') | word_find(load_word(at), '\\');
    while (*at != '"' && *at != '\\' && at < scan->end)
        at++;
    piece->length = at - piece->text;
    return *at == '"' ? at + 1 : NULL;
}

static const char *scan_integer(const struct scan *scan, const char *at, struct piece *piece)
{
    piece->text = at;
    at += *at == '-';
    const char *digits = at;
    for (uint64_t marks = 0; !marks && scan->end - at >= 8; at += marks ? first_marked(marks) : 8)
        marks = word_find_non_digit(load_word(at));
    while (*at >= '0' && *at <= '9')
        at++;
    piece->length = at - piece->text;
    return at > digits ? at : NULL;
}

static const char *scan_words(const struct scan *scan, const char *at)
{
    if (*at == ']')
        return at + 1;
    for (struct piece word; (at = scan_string(scan, at, &word)); at = skip_space(at + 1)) {
        record_add_word(scan->record, word);
        if (*at != ',')
            return *at == ']' ? at + 1 : NULL;
    }
    return NULL;
}

static bool is_remembered(const struct scan *scan, const char *at, unsigned depth)
{
    if (scan->n_keys >= scan->parser->n_keys || scan->end - at < 8 * REMEMBERED_WORDS)
        return false;
    const struct remembered_key *known = &scan->parser->keys[scan->n_keys];
    uint64_t difference = known->depth ^ depth;
#pragma GCC unroll 3
    for (size_t i = 0; i < REMEMBERED_WORDS; i++)
        difference |= (load_word(at + 8 * i) & known->masks[i]) ^ known->words[i];
    return difference == 0;
}

/* A key's meaning depends on those before it, so the later ones are forgotten. */
static void remember(struct scan *scan, const char *at, size_t length, unsigned depth, enum key key)
{
    struct log_parser *parser = scan->parser;
    parser->n_keys = MIN(parser->n_keys, scan->n_keys);
    if (parser->n_keys < scan->n_keys || parser->n_keys == MAX_REMEMBERED_KEYS ||
        length > 8 * REMEMBERED_WORDS || scan->end - at < 8 * REMEMBERED_WORDS)
        return;
    struct remembered_key *known = &parser->keys[parser->n_keys++];
    *known = (struct remembered_key){.length = length, .depth = depth, .key = key};
    for (size_t i = 0; 8 * i < length; i++) {
        known->masks[i] = UINT64_MAX >> 8 * (8 - MIN(length - 8 * i, 8));
        known->words[i] = load_word(at + 8 * i) & known->masks[i];
    }
}

static const char *scan_key(struct scan *scan, const char *at, size_t start, unsigned depth,
                            struct piece *name, enum key *key)
{
    const char *colon;
    if (is_remembered(scan, at, depth)) {
        const struct remembered_key *known = &scan->parser->keys[scan->n_keys];
        *name = (struct piece){at + 1, known->length - strlen("\"\":")};
        *key = known->key;
        colon = at + known->length - 1;
    } else {
        colon = scan_string(scan, at, name);
        if (!colon || *colon != ':')
            return NULL;
        *key = path_key(&scan->path, start, *name);
        remember(scan, at, colon + 1 - at, depth, *key);
    }
    scan->n_keys++;
    return skip_space(colon + 1);
}

static const char *scan_members(struct scan *scan, const char *at, size_t start, unsigned depth)
{
    if (*at == '}')
        return at + 1;
    struct piece name, value;
    for (enum key key; (at = scan_key(scan, at, start, depth, &name, &key));) {
        if (*at == '{' && depth < MAX_PLAIN_DEPTH) {
            path_append(&scan->path, start, name);
            at = scan_members(scan, at + 1, scan->path.length + 1, depth + 1);
        } else if (*at == '[') {
            at = scan_words(scan, at + 1);
        } else {
            at = *at == '"' ? scan_string(scan, at, &value) : scan_integer(scan, at, &value);
            if (at)
                record_set(scan->record, key, value);
        }
        if (!at || *at != ',')
            return at && *at == '}' ? at + 1 : NULL;
        at = skip_space(at + 1);
    }
    return NULL;
}

/* ---- Any line -------------------------------------------------------------------------------- */

static struct piece piece_of(const struct json_item *item)
{
    if (item->value.kind == PAV_TEXT)
        return (struct piece){item->value.as.text, item->value.length};
    return (struct piece){item->raw, item->raw_length};
}

static void take_members(const struct json_item *object, struct path *path, size_t start,
                         struct record *record)
{
    for (const struct json_item *item = json_item_first(object); item; item = item->next) {
        struct piece name = {item->key, item->key_length};
        if (item->type == JSON_ITEM_OBJECT) {
            path_append(path, start, name);
            take_members(item, path, path->length + 1, record);
        } else if (item->type == JSON_ITEM_ARRAY) {
            for (const struct json_item *word = json_item_first(item); word; word = word->next)
                if (word->value.kind == PAV_TEXT)
                    record_add_word(record, piece_of(word));
        } else if (item->value.kind != PAV_NONE && item->value.kind != PAV_BOOL) {
            record_set(record, path_key(path, start, name), piece_of(item));
        }
    }
}

const char *log_line_parse(struct log_parser *parser, char *text, size_t length,
                           struct record *record)
{
    struct scan scan = {.end = text + length, .record = record, .parser = parser};
    record_reset(record);
    if (text[0] == '{' && scan_members(&scan, text + 1, 0, 0) == scan.end)
        return NULL;

    record_reset(record);
    const struct json_item *root = json_tree_parse(parser->tree, text, length);
    if (!root)
        return json_tree_problem(parser->tree, NULL);
    if (root->type != JSON_ITEM_OBJECT)
        return "it is not a JSON object";
    take_members(root, &scan.path, 0, record);
    return NULL;
}

struct log_parser *log_parser_new(void)
{
    struct log_parser *parser = g_new0(struct log_parser, 1);
    parser->tree = json_tree_new();
    return parser;
}

void log_parser_free(struct log_parser *parser)
{
    json_tree_free(parser->tree);
    g_free(parser);
}
