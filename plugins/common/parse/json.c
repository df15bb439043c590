#include "common/parse/json.h"

#include "common/parse/number.h"

#include <pavcore/helpers.h>

#define JSMN_STATIC
#define JSMN_PARENT_LINKS
#include <jsmn.h>

/* jsmn's time grows with the square of the depth, so it is paused this often for a look at that. */
enum { TOKENS_PER_STEP = 512 };

struct json_tree {
    jsmntok_t *tokens;
    struct json_item *items;
    size_t capacity;

    char *text;
    bool has_escapes;
    uint32_t n_tokens;
    uint32_t next_token;
    uint32_t n_items;
    const char *problem;
    size_t problem_offset;
};

static const char too_deep[] = "the JSON nests more than " G_STRINGIFY(JSON_DEPTH_LIMIT) " deep";

struct json_tree *json_tree_new(void)
{
    return g_new0(struct json_tree, 1);
}

void json_tree_free(struct json_tree *tree)
{
    if (!tree)
        return;
    g_free(tree->tokens);
    g_free(tree->items);
    g_free(tree);
}

static bool refuse(struct json_tree *tree, size_t offset, const char *problem)
{
    tree->problem = problem;
    tree->problem_offset = offset;
    return false;
}

const char *json_tree_problem(const struct json_tree *tree, size_t *offset)
{
    if (offset)
        *offset = tree->problem_offset;
    return tree->problem;
}

static bool is_too_deep(const jsmntok_t *tokens, int innermost)
{
    int links = 0;
    for (int at = innermost; at >= 0; at = tokens[at].parent)
        links++;
    return links > 2 * JSON_DEPTH_LIMIT; /* A key is a link too. */
}

static bool tokenise(struct json_tree *tree, size_t length)
{
    jsmn_parser parser;
    jsmn_init(&parser);
    int result = JSMN_ERROR_NOMEM;
    for (size_t allowed = TOKENS_PER_STEP; result == JSMN_ERROR_NOMEM; allowed += TOKENS_PER_STEP) {
        if (allowed > tree->capacity) {
            tree->capacity = 2 * allowed;
            tree->tokens = g_renew(jsmntok_t, tree->tokens, tree->capacity);
            tree->items = g_renew(struct json_item, tree->items, tree->capacity);
        }
        result = jsmn_parse(&parser, tree->text, length, tree->tokens, allowed);
        if (is_too_deep(tree->tokens, parser.toksuper))
            return refuse(tree, parser.pos, too_deep);
    }
    tree->n_tokens = parser.toknext;
    if (result == JSMN_ERROR_PART || result == 0)
        return refuse(tree, length, "the JSON ends too early");
    if (result < 0 || parser.pos < length)
        return refuse(tree, parser.pos, "this is not valid JSON");
    return true;
}

/* jsmn has checked that there are four hex digits. */
static gunichar read_code_unit(const char **in)
{
    gunichar unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (unsigned)g_ascii_xdigit_value(*(*in)++);
    return unit;
}

static gunichar read_code_point(const char **in)
{
    gunichar first = read_code_unit(in);
    if ((first & 0xfc00) == 0xd800 && (*in)[0] == '\\' && (*in)[1] == 'u') {
        const char *after = *in + 2;
        gunichar second = read_code_unit(&after);
        if ((second & 0xfc00) == 0xdc00) {
            *in = after;
            return 0x10000 + ((first & 0x3ff) << 10) + (second & 0x3ff);
        }
    }
    return g_unichar_validate(first) ? first : 0xfffd;
}

/* Returns the new end. No escape is shorter than what it stands for. */
static char *unescape(char *start, char *end)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    char *out = start;
    for (const char *in = start; in < end;) {
        if (*in != '\\') {
            *out++ = *in++;
            continue;
        }
        char letter = in[1];
        in += 2;
        if (letter == 'u')
            out += g_unichar_to_utf8(read_code_point(&in), out);
        else
            *out++ = meanings[strchr(letters, letter) - letters];
    }
    return out;
}

static inline struct pav_value read_string(struct json_tree *tree, const jsmntok_t *token)
{
    char *start = tree->text + token->start;
    char *end = tree->text + token->end;
    if (tree->has_escapes)
        end = unescape(start, end);
    *end = '\0';
    return (struct pav_value){.kind = PAV_TEXT, .length = end - start, .as.text = start};
}

static bool is_literal(const struct json_item *item, const char *word)
{
    return item->raw_length == strlen(word) && memcmp(item->raw, word, strlen(word)) == 0;
}

static bool read_scalar(struct json_tree *tree, const jsmntok_t *token, struct json_item *item)
{
    if (token->size != 0)
        return refuse(tree, token->start, "a colon is out of place");
    if (token->type == JSMN_STRING) {
        item->value = read_string(tree, token);
        return true;
    }
    item->raw = tree->text + token->start;
    item->raw_length = token->end - token->start;
    if (is_literal(item, "true") || is_literal(item, "false"))
        item->value = pav_bool(*item->raw == 't');
    else if (!is_literal(item, "null") && !number_parse(item->raw, item->raw_length, &item->value))
        return refuse(tree, token->start, "this is not a JSON value");
    return true;
}

static bool read_key(struct json_tree *tree, struct json_item *member)
{
    const jsmntok_t *token = &tree->tokens[tree->next_token++];
    if (token->type != JSMN_STRING || token->size != 1)
        return refuse(tree, token->start, "expected a key in double quotes, a colon and one value");
    struct pav_value key = read_string(tree, token);
    member->key = key.as.text;
    member->key_length = key.length;
    return true;
}

/* The sizes of the tokens add up to their number at most, so this never runs past the last. */
static bool read_item(struct json_tree *tree, struct json_item *item, int depth)
{
    const jsmntok_t *token = &tree->tokens[tree->next_token++];
    if (token->type != JSMN_OBJECT && token->type != JSMN_ARRAY)
        return read_scalar(tree, token, item);
    if (depth == JSON_DEPTH_LIMIT)
        return refuse(tree, token->start, too_deep);
    item->type = token->type == JSMN_OBJECT ? JSON_ITEM_OBJECT : JSON_ITEM_ARRAY;
    item->count = token->size;
    struct json_item *previous = NULL;
    for (uint32_t i = 0; i < item->count; i++) {
        struct json_item *child = &tree->items[tree->n_items++];
        *child = (struct json_item){0};
        if (item->type == JSON_ITEM_OBJECT && !read_key(tree, child))
            return false;
        if (!read_item(tree, child, depth + 1))
            return false;
        if (previous)
            previous->next = child;
        previous = child;
    }
    return true;
}

static bool read_document(struct json_tree *tree, size_t length)
{
    if (length > INT_MAX)
        return refuse(tree, 0, "the JSON is larger than 2 GiB");
    if (!tokenise(tree, length))
        return false;
    tree->has_escapes = memchr(tree->text, '\\', length) != NULL;
    tree->next_token = 0;
    tree->n_items = 1;
    tree->items[0] = (struct json_item){0};
    if (!read_item(tree, &tree->items[0], 0))
        return false;
    if (tree->next_token < tree->n_tokens)
        return refuse(tree, tree->tokens[tree->next_token].start, "more follows the JSON value");
    return true;
}

const struct json_item *json_tree_parse(struct json_tree *tree, char *text, size_t length)
{
    tree->text = text;
    return read_document(tree, length) ? tree->items : NULL;
}

const struct json_item *json_item_member(const struct json_item *object, const char *key)
{
    if (!object || object->type != JSON_ITEM_OBJECT)
        return NULL;
    size_t length = strlen(key);
    for (const struct json_item *member = json_item_first(object); member; member = member->next)
        if (member->key_length == length && memcmp(member->key, key, length) == 0)
            return member;
    return NULL;
}

const struct pav_value *json_item_value(const struct json_item *object, const char *key)
{
    static const struct pav_value absent;
    const struct json_item *member = json_item_member(object, key);
    return member ? &member->value : &absent;
}
