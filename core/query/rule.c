#include "query/rule.h"

#include "base/message.h"
#include "query/parameters.h"

/* ---- Actions --------------------------------------------------------------------------------- */

static bool starts_with_print(const char *text)
{
    return g_ascii_strncasecmp(text, "Print ", strlen("Print ")) == 0;
}

static bool starts_actions(const char *text, const char *colon)
{
    bool follows_space = colon > text && g_ascii_isspace(colon[-1]);
    bool in_ipv6_address = follows_space ? colon[1] == ':' : colon > text && colon[-1] == ':';
    if (in_ipv6_address && (follows_space || !colon[1]))
        return false;
    return follows_space || !colon[1] || g_ascii_isspace(colon[1]) || starts_with_print(colon + 1);
}

static const char *find_actions(struct span text)
{
    const char *colon = NULL;
    for (; (text.start = span_scan(text, ":")) < text.end; text.start++)
        if (starts_actions(text.source, text.start))
            colon = text.start;
    return colon;
}

static bool parse_actions(struct parser *parser, GPtrArray *actions)
{
    if (parser_is_done(parser))
        return refuse_at(parser->pool, parser->error, parser->rest,
                         "an action has to follow the colon");
    do {
        struct span action = span_trim(span_take(&parser->rest, ","));
        if (starts_with_print(action.start) && !span_is(action, "Print"))
            action = span_trim(span_part(action, action.start + strlen("Print "), action.end));
        if (span_is_empty(action) || span_scan(action, SPACES) < action.end)
            return refuse_at(parser->pool, parser->error, action,
                             "\"%s\" is not an action; put one comma between actions",
                             span_text(parser->pool, action));
        g_ptr_array_add(actions, (void *)span_text(parser->pool, action));
    } while (parser->rest.start++ < parser->rest.end);
    return true;
}

/* NAME, and perhaps (key=value, ...). */
static const char *parse_plugin(struct parser *parser, struct node *options)
{
    const char *name = span_text(parser->pool, span_take(&parser->rest, SPACES "("));
    struct span open = span_trim(parser->rest);
    if (span_is_empty(open) || *open.start != '(')
        return name;
    open.start++;
    struct span list = span_part(open, open.start, span_scan(open, ")"));
    parser->rest.start = list.end + 1;
    return parameters_parse(parser->pool, list, NULL, options, parser->error) ? name : NULL;
}

const char *rule_parse_action(struct pool *pool, const char *text, struct node *options,
                              GError **error)
{
    struct parser parser = {pool, span_of(text), error};
    const char *name = parser_check(&parser) ? parse_plugin(&parser, options) : NULL;
    return name && parser_expect_end(&parser) ? name : NULL;
}

/* ---- Clauses --------------------------------------------------------------------------------- */

static bool take_comma(struct parser *parser)
{
    struct span rest = span_trim(parser->rest);
    if (span_is_empty(rest) || *rest.start != ',')
        return false;
    parser->rest.start = rest.start + 1;
    return true;
}

static bool parse_list(struct parser *parser, const char *keyword, GPtrArray *list)
{
    if (parser_is_done(parser))
        return refuse_at(parser->pool, parser->error, parser->rest, "a field has to follow `%s`",
                         keyword);
    do {
        const struct syntax *item = parse_expression(parser, PLACE_LIST);
        if (!item)
            return false;
        g_ptr_array_add(list, (void *)item);
    } while (take_comma(parser));
    return true;
}

static bool name_keys(const struct parser *parser, struct keys *keys)
{
    FOR_EACH (const struct syntax, key, keys->syntax) {
        const char *name = syntax_name(parser->pool, key);
        if (key_index == PAV_MAX_KEYS)
            return refuse_at(parser->pool, parser->error, key->span, "`by` takes up to %d keys",
                             PAV_MAX_KEYS);
        if (g_strv_contains(keys->names, name))
            return refuse_at(parser->pool, parser->error, key->span, "%s is a key already", name);
        keys->names[key_index] = name;
    }
    return true;
}

static struct keys *parse_keys(struct parser *parser)
{
    struct keys *keys = pool_new(parser->pool, struct keys, 1);
    struct span all = parser->rest;
    keys->syntax = pool_list(parser->pool);
    if (!parse_list(parser, "by", keys->syntax) || !name_keys(parser, keys))
        return NULL;
    all.end = parser->rest.start;
    keys->text = keys->names[1] ? span_text(parser->pool, span_trim(all)) : keys->names[0];
    return keys;
}

void keys_make_single(struct pool *pool, struct keys *keys)
{
    memset((void *)keys->names, 0, sizeof keys->names);
    keys->names[0] = keys->text;
    g_ptr_array_set_size(keys->syntax, 0);
    g_ptr_array_add(keys->syntax, (void *)syntax_word(pool, span_of(keys->text)));
}

struct keys *rule_parse_keys(struct pool *pool, const char *text)
{
    struct parser parser = {pool, span_of(text), NULL};
    struct keys *keys = parser_check(&parser) ? parse_keys(&parser) : NULL;
    if (keys && parser_is_done(&parser))
        return keys;
    /* A name of its own needs no quotes, whatever it holds. */
    keys = pool_new(pool, struct keys, 1);
    *keys = (struct keys){.text = text, .syntax = pool_list(pool)};
    keys_make_single(pool, keys);
    return keys;
}

const struct syntax *rule_parse_where(struct pool *pool, const char *text, GError **error)
{
    struct parser parser = {pool, span_of(pool_text(pool, text)), error};
    const struct syntax *where = parser_check(&parser) ? parse_condition(&parser) : NULL;
    return where && parser_expect_end(&parser) ? where : NULL;
}

static bool parse_verdict(struct parser *parser, struct rule *rule)
{
    struct span place = span_trim(parser->rest);
    uint32_t op = parser_take_operator(parser);
    if (op == OPERATOR_HAS)
        return refuse_at(parser->pool, parser->error, place,
                         "& belongs in a condition, as in `EVENT where flags & O_CREAT`");
    if (op)
        return (rule->test = parse_test(parser, NULL, op));
    if (!parser_take_keyword(parser, "isAnomaly"))
        return true;
    place = span_trim(parser->rest);
    rule->detector = parse_plugin(parser, rule->options);
    if (rule->detector && !*rule->detector)
        return refuse_at(parser->pool, parser->error, place, "a detector has to follow isAnomaly");
    return rule->detector;
}

static const char *parse_hold(struct parser *parser)
{
    struct span place = span_trim(parser->rest);
    const struct syntax *given =
        parser_is_done(parser) ? NULL : parse_expression(parser, PLACE_NAME);
    const char *text = given ? span_text(parser->pool, given->span) : "";
    struct pav_value value;
    enum pav_dimension dimension;
    if (!pav_quantity_parse(text, &value, &dimension) && dimension == PAV_DURATION &&
        value.kind == PAV_INT && value.as.i >= 0)
        return text;
    g_clear_error(parser->error);
    set_error(parser->error, NULL, "%s",
              span_point(parser->pool, given ? given->span : place,
                         "a duration has to follow `for`, with its unit, as in `for 30s`"));
    return NULL;
}

static bool parse_clauses(struct parser *parser, struct rule *rule)
{
    enum { MAX_WHERES = 1024 };
    for (bool fine = true; fine;) {
        if ((!rule->where || rule->where->depth < MAX_WHERES) &&
            parser_take_keyword(parser, "where")) {
            const struct syntax *condition = parse_condition(parser);
            rule->where = syntax_and(parser->pool, rule->where, condition);
            fine = condition;
        } else if (!rule->keys && parser_take_keyword(parser, "by")) {
            fine = (rule->keys = parse_keys(parser));
        } else if (!rule->hold && parser_take_keyword(parser, "for")) {
            fine = (rule->hold = parse_hold(parser));
        } else if (parser_take_keyword(parser, "show")) {
            fine = parse_list(parser, "show", rule->shown);
        } else {
            return parser_expect_end(parser);
        }
    }
    return false;
}

bool rule_parse(struct pool *pool, const char *text, struct rule *rule, GError **error)
{
    *rule = (struct rule){.options = node_new(pool, NODE_MAP, NULL),
                          .shown = pool_list(pool),
                          .actions = pool_list(pool)};
    struct parser head = {pool, span_of(text), error};
    if (!parser_check(&head))
        return false;
    const char *colon = find_actions(head.rest);
    if (colon) {
        struct parser tail = {pool, span_part(head.rest, colon + 1, head.rest.end), error};
        head.rest.end = colon;
        if (!parse_actions(&tail, rule->actions))
            return false;
    }

    struct span ahead = head.rest;
    if (span_is_empty(span_take(&ahead, SPACES OPERATOR_SYMBOLS)))
        return refuse(error, NULL,
                      "it has to start with an event, as in `EVENT.FIELD > 10 : alert`");
    const struct syntax *subject = parse_expression(&head, PLACE_NAME);
    if (!subject)
        return false;
    rule->subject = subject->span;
    return parse_verdict(&head, rule) && parse_clauses(&head, rule);
}
