/* Nearly every line is plain: no escapes, no fractions, little nesting. One pass over such a line
 * is several times as fast as building a tree, which is left for the others and for saying what is
 * wrong with a bad one. */
#include "log-line.h"

#include <pavcore/helpers.h>

enum { MAX_PLAIN_DEPTH = 4 };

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
};

static uint64_t each_byte(uint8_t byte)
{
    return UINT64_C(0x0101010101010101) * byte;
}

static uint64_t load_word(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return GUINT64_FROM_LE(word);
}

/* Marks the top bit of the first byte that is below `limit`, and perhaps of later ones. */
static uint64_t bytes_below(uint64_t word, uint8_t limit)
{
    return (word - each_byte(limit)) & ~word & each_byte(0x80);
}

static const char *skip_space(const char *at)
{
    return *at == ' ' ? at + 1 : at;
}

static inline const char *scan_string(const struct scan *scan, const char *at, struct piece *piece)
{
    if (*at != '"')
        return NULL;
    piece->text = ++at;
    uint64_t marks = 0;
    while (!marks && scan->end - at >= 8) {
        uint64_t word = load_word(at);
        marks = bytes_below(word ^ each_byte('"'), 1) | bytes_below(word ^ each_byte('\\'), 1);
        at += marks ? __builtin_ctzll(marks) / 8 : 8;
    }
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
    for (; scan->end - at >= 8; at += 8) {
        uint64_t word = load_word(at) ^ each_byte('0');
        if (((word + each_byte(0x80 - 10)) | word) & each_byte(0x80))
            break;
    }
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

static const char *scan_members(struct scan *scan, const char *at, size_t start, unsigned depth)
{
    if (*at == '}')
        return at + 1;
    for (struct piece name, value; (at = scan_string(scan, at, &name)) && *at == ':';) {
        at = skip_space(at + 1);
        if (*at == '{' && depth < MAX_PLAIN_DEPTH) {
            path_append(&scan->path, start, name);
            at = scan_members(scan, at + 1, scan->path.length + 1, depth + 1);
        } else if (*at == '[') {
            at = scan_words(scan, at + 1);
        } else {
            at = *at == '"' ? scan_string(scan, at, &value) : scan_integer(scan, at, &value);
            if (at)
                record_set(scan->record, path_key(&scan->path, start, name), value);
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

const char *log_line_parse(struct json_tree *tree, char *text, size_t length, struct record *record)
{
    struct scan scan = {.end = text + length, .record = record};
    record_reset(record);
    if (text[0] == '{' && scan_members(&scan, text + 1, 0, 0) == scan.end)
        return NULL;

    record_reset(record);
    const struct json_item *root = json_tree_parse(tree, text, length);
    if (!root)
        return json_tree_problem(tree, NULL);
    if (root->type != JSON_ITEM_OBJECT)
        return "it is not a JSON object";
    take_members(root, &scan.path, 0, record);
    return NULL;
}
