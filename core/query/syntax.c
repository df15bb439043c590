#include "query/syntax.h"

#include "base/message.h"

enum { MAX_LENGTH = 65536, MAX_NESTING = 16, MAX_DEPTH = 256 };

#define fail_at(parser, ...)                                                                       \
    (set_error((parser)->error, NULL, "%s", span_point((parser)->pool, __VA_ARGS__)), NULL)

/* ---- Words ----------------------------------------------------------------------------------- */

static struct span character_at(const struct parser *parser, const char *at)
{
    return span_part(parser->rest, at, at + 1);
}

static bool check_characters(const struct parser *parser)
{
    static const char *const pasted[] = {"\u201c", "\u2018", "\u00a0"};
    for (size_t i = 0; i < G_N_ELEMENTS(pasted); i++) {
        struct span found = span_find(parser->rest, pasted[i]);
        if (found.source == parser->rest.source)
            return refuse_at(parser->pool, parser->error, found,
                             "it has a curly quote or a no-break space; retype it plainly");
    }
    return true;
}

bool parser_check(const struct parser *parser)
{
    struct span text = parser->rest;
    if (text.end - text.start > MAX_LENGTH)
        return refuse(parser->error, NULL, "it is longer than %d bytes", MAX_LENGTH);
    const char *open[MAX_NESTING];
    int depth = 0;
    for (const char *at = text.start; at < text.end; at = span_step(text, at)) {
        const char *problem = NULL;
        if ((*at == '"' || *at == '\'') && span_step(text, at) == at + 1)
            problem = "the quote is not closed";
        else if (*at == ')' && depth-- == 0)
            problem = "there is a \")\" with no \"(\"";
        else if (*at == '(' && depth == MAX_NESTING)
            problem = pool_format(parser->pool, "it is nested more than %d levels deep", depth);
        else if (*at == '(')
            open[depth++] = at;
        if (problem)
            return refuse_at(parser->pool, parser->error, character_at(parser, at), "%s", problem);
    }
    if (depth > 0)
        return refuse_at(parser->pool, parser->error, character_at(parser, open[depth - 1]),
                         "a \"(\" is not closed");
    return check_characters(parser);
}

bool parser_is_done(const struct parser *parser)
{
    return span_is_empty(span_trim(parser->rest));
}

bool parser_take_keyword(struct parser *parser, const char *keyword)
{
    struct span ahead = parser->rest;
    if (!span_is(span_take(&ahead, SPACES), keyword))
        return false;
    parser->rest = ahead;
    return true;
}

uint32_t parser_take_operator(struct parser *parser)
{
    struct span ahead = parser->rest;
    struct span word = span_take(&ahead, SPACES);
    size_t symbols = MIN(strspn(word.start, OPERATOR_SYMBOLS), (size_t)(word.end - word.start));
    if (symbols > 0)
        ahead.start = word.end = word.start + symbols;
    g_autofree char *text = g_strndup(word.start, word.end - word.start);
    uint32_t op = span_is(word, "&") ? OPERATOR_HAS : pav_operator_parse(text);
    if (op)
        parser->rest = ahead;
    return op;
}

/* Names hold `-`, `*` and `/`, so these are operators only as words of their own. */
static uint32_t take_arithmetic(struct parser *parser, bool multiplies)
{
    if (parser_take_keyword(parser, multiplies ? "*" : "+"))
        return multiplies ? PAV_EXPRESSION_MULTIPLY : PAV_EXPRESSION_ADD;
    if (parser_take_keyword(parser, multiplies ? "/" : "-"))
        return multiplies ? PAV_EXPRESSION_DIVIDE : PAV_EXPRESSION_SUBTRACT;
    return 0;
}

static bool operator_follows(struct parser ahead)
{
    return parser_take_operator(&ahead) || take_arithmetic(&ahead, true) ||
           take_arithmetic(&ahead, false);
}

static const char *advise_on(struct pool *pool, const char *word)
{
    static const char *const keywords[] = {"where",
                                           "by",
                                           "show",
                                           "for",
                                           "and",
                                           "or",
                                           "isAnomaly",
                                           "equals",
                                           "notequal",
                                           "lessthan",
                                           "greaterthan",
                                           "greaterthanorequalto",
                                           "lessthanorequalto"};
    struct pav_guess guess = {.word = word};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        pav_guess_offer(&guess, keywords[i]);
    if (g_ascii_strcasecmp(word, "and") == 0 || g_ascii_strcasecmp(word, "or") == 0)
        return "further tests start with `where`, as in `> 1ms where fd = 3 or ret < 0`";
    if (strchr("+-*/", *word))
        return "arithmetic needs a space on each side of + - * and /";
    if (strchr("&|", *word))
        return "join tests with `and` or `or`";
    if (guess.best && guess.distance > 0 && strlen(word) > 2)
        return pool_format(pool, "did you mean \"%s\"?", guess.best);
    return "a rule is EXPRESSION [OP VALUE | isAnomaly DETECTOR] [for DURATION] [where CONDITION] "
           "[by KEY, ...] [show EXPRESSION, ...] [: ACTION, ...], and OP is > >= < <= == != or ~";
}

bool parser_expect_end(struct parser *parser)
{
    struct span word = span_take(&parser->rest, SPACES);
    if (span_is_empty(word))
        return true;
    const char *text = span_text(parser->pool, word);
    return refuse_at(parser->pool, parser->error, word, "unexpected \"%s\"; %s", text,
                     advise_on(parser->pool, text));
}

/* ---- Expressions ----------------------------------------------------------------------------- */

static struct syntax *syntax_new(struct pool *pool, enum syntax_kind kind, struct span span)
{
    struct syntax *node = pool_new(pool, struct syntax, 1);
    *node = (struct syntax){.kind = kind, .span = span};
    return node;
}

const struct syntax *syntax_word(struct pool *pool, struct span span)
{
    return syntax_new(pool, SYNTAX_WORD, span);
}

static const struct syntax *join(struct pool *pool, enum syntax_kind kind, uint32_t op,
                                 const struct syntax *left, const struct syntax *right)
{
    struct syntax *node = syntax_new(pool, kind, right->span);
    node->op = op;
    node->left = left;
    node->right = right;
    node->depth = MAX(left ? left->depth : 0, right->depth) + 1;
    if (left && left->span.source == right->span.source)
        node->span.start = left->span.start;
    return node;
}

static const char *stops_at(enum syntax_place place)
{
    static const char *const stops[] = {[PLACE_NAME] = SPACES OPERATOR_SYMBOLS,
                                        [PLACE_LIST] = SPACES OPERATOR_SYMBOLS ",",
                                        [PLACE_VALUE] = SPACES};
    return stops[place];
}

/* A unit may stand apart, as in `64 KiB`. */
static struct span take_with_unit(struct parser *parser, enum syntax_place place)
{
    struct span word = span_take(&parser->rest, stops_at(place));
    struct span ahead = parser->rest;
    struct span both = span_part(word, word.start, span_take(&ahead, stops_at(place)).end);
    g_autofree char *text = g_strdelimit(g_strndup(both.start, both.end - both.start), SPACES, ' ');
    struct pav_value quantity;
    enum pav_dimension dimension;
    if (pav_quantity_parse(text, &quantity, &dimension) || dimension == PAV_PLAIN)
        return word;
    parser->rest = ahead;
    return both;
}

static struct span inside(struct span parentheses)
{
    return span_part(parentheses, parentheses.start + 1, parentheses.end - 1);
}

static struct syntax *parse_parentheses(struct pool *pool, struct span span,
                                        enum syntax_place place)
{
    g_autoptr(GError) error = NULL;
    struct parser inner = {pool, inside(span), &error};
    struct syntax *node = syntax_new(pool, SYNTAX_PARENTHESES, span);
    const struct syntax *content = parse_expression(&inner, place);
    if (content && parser_expect_end(&inner)) {
        node->left = content;
        node->depth = content->depth + 1;
    } else {
        node->problem = pool_text(pool, error->message);
    }
    return node;
}

/* In `a == x&&b == y` the symbols would be taken for text, and match nothing. They are right only
 * in `$FIELD`, and between flags. */
static const char *stray_symbol(struct span word)
{
    size_t plain = strspn(word.start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_|");
    if (word.start + plain >= word.end)
        return NULL;
    const char *symbol =
        span_scan(span_part(word, word.start + (*word.start == '$'), word.end), "&|$");
    return symbol < word.end ? symbol : NULL;
}

static const struct syntax *parse_operand(struct parser *parser, enum syntax_place place)
{
    struct span word = take_with_unit(parser, place);
    if (span_is_empty(word))
        return fail_at(parser, word, "a field or a number has to come here");
    const char *symbol = place == PLACE_VALUE ? stray_symbol(word) : NULL;
    if (symbol)
        return fail_at(parser, character_at(parser, symbol),
                       "unexpected \"%c\" in %s; join tests with `and`, and put text in quotes",
                       *symbol, span_text(parser->pool, word));
    struct syntax *node = span_closes(word, word.start)
                              ? parse_parentheses(parser->pool, word, place)
                              : syntax_new(parser->pool, SYNTAX_WORD, word);
    node->may_be_literal = span_scan(word, "|$") == word.end;
    return node;
}

static const struct syntax *parse_arithmetic(struct parser *parser, enum syntax_place place,
                                             bool multiplies)
{
    const struct syntax *left = NULL;
    uint32_t op = 0;
    do {
        const struct syntax *right =
            multiplies ? parse_operand(parser, place) : parse_arithmetic(parser, place, true);
        if (!right)
            return NULL;
        left = left ? join(parser->pool, SYNTAX_ARITHMETIC, op, left, right) : right;
        if (left->depth > MAX_DEPTH)
            return fail_at(parser, right->span, "it has more than %d operations in a row",
                           MAX_DEPTH);
    } while ((op = take_arithmetic(parser, multiplies)));
    return left;
}

const struct syntax *parse_expression(struct parser *parser, enum syntax_place place)
{
    return parse_arithmetic(parser, place, false);
}

/* ---- Conditions ------------------------------------------------------------------------------ */

const struct syntax *parse_test(struct parser *parser, const struct syntax *left, uint32_t op)
{
    if (parser_is_done(parser))
        return fail_at(parser, span_trim(parser->rest), "a value has to follow %s",
                       op == OPERATOR_HAS ? "&" : pav_operator_symbol(op));
    const struct syntax *right = parse_expression(parser, PLACE_VALUE);
    return right ? join(parser->pool, SYNTAX_TEST, op, left, right) : NULL;
}

/* No word is reserved, so `not` and `(a)` are names if an operator follows them. */
static bool take_not(struct parser *parser)
{
    struct parser ahead = *parser;
    struct span word = span_take(&ahead.rest, stops_at(PLACE_NAME));
    struct span keyword = span_part(word, word.start, MIN(word.start + strlen("not"), word.end));
    if (!span_is(keyword, "not") || (keyword.end < word.end && !span_closes(word, keyword.end)) ||
        operator_follows(ahead))
        return false;
    parser->rest.start = keyword.end;
    return true;
}

static const struct syntax *parse_primary(struct parser *parser)
{
    struct parser ahead = *parser;
    struct span word = span_take(&ahead.rest, stops_at(PLACE_NAME));
    if (span_closes(word, word.start) && !operator_follows(ahead)) {
        struct parser inner = {parser->pool, inside(word), parser->error};
        const struct syntax *condition = parse_condition(&inner);
        *parser = ahead;
        return condition && parser_expect_end(&inner) ? condition : NULL;
    }
    const struct syntax *left = span_is_empty(word) ? NULL : parse_expression(parser, PLACE_NAME);
    if (!left && !span_is_empty(word))
        return NULL;
    uint32_t op = left ? parser_take_operator(parser) : 0;
    if (!op)
        return fail_at(parser, span_take(&parser->rest, SPACES),
                       "a test is FIELD OP VALUE, as in `where fd != 0`; the operators are "
                       "> >= < <= == != ~ and &");
    return parse_test(parser, left, op);
}

static const struct syntax *parse_negation(struct parser *parser)
{
    bool negated = false;
    while (take_not(parser))
        negated = !negated;
    const struct syntax *condition = parse_primary(parser);
    if (!condition || !negated)
        return condition;
    struct syntax *negation = syntax_new(parser->pool, SYNTAX_NOT, condition->span);
    negation->left = condition;
    return negation;
}

/* Balanced, so that a generated list of thousands of tests makes no deep recursion. */
static const struct syntax *join_all(struct pool *pool, enum syntax_kind kind, void *const *parts,
                                     guint count)
{
    if (count == 1)
        return parts[0];
    return join(pool, kind, 0, join_all(pool, kind, parts, count / 2),
                join_all(pool, kind, parts + count / 2, count - count / 2));
}

static const struct syntax *parse_series(struct parser *parser, enum syntax_kind kind)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    do {
        const struct syntax *part =
            kind == SYNTAX_OR ? parse_series(parser, SYNTAX_AND) : parse_negation(parser);
        if (!part)
            return NULL;
        g_ptr_array_add(parts, (void *)part);
    } while (parser_take_keyword(parser, kind == SYNTAX_OR ? "or" : "and"));
    return join_all(parser->pool, kind, parts->pdata, parts->len);
}

const struct syntax *parse_condition(struct parser *parser)
{
    return parse_series(parser, SYNTAX_OR);
}

/* ---- Trees that are made of pieces ----------------------------------------------------------- */

const struct syntax *syntax_test(struct pool *pool, const char *field, uint32_t op,
                                 const char *value)
{
    struct parser parser = {pool, span_of(pool_text(pool, value)), NULL};
    struct syntax *right = syntax_new(pool, SYNTAX_WORD, parser.rest);
    const struct syntax *parsed =
        parser_check(&parser) ? parse_expression(&parser, PLACE_VALUE) : NULL;
    if (parsed && parsed->kind != SYNTAX_WORD && parser_is_done(&parser)) {
        right->kind = SYNTAX_PARENTHESES;
        right->left = parsed;
    }
    /* A value of its own needs no quotes, whatever it holds. */
    right->may_be_literal = true;
    return join(pool, SYNTAX_TEST, op,
                field ? syntax_word(pool, span_of(pool_text(pool, field))) : NULL, right);
}

const struct syntax *syntax_and(struct pool *pool, const struct syntax *left,
                                const struct syntax *right)
{
    if (!left || !right)
        return left ? left : right;
    return join(pool, SYNTAX_AND, 0, left, right);
}

const char *syntax_name(struct pool *pool, const struct syntax *syntax)
{
    return syntax->kind == SYNTAX_WORD ? span_unquote(pool, syntax->span)
                                       : span_text(pool, syntax->span);
}
