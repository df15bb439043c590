#include "config/rule.h"

#include "message.h"

enum { MAX_RULE_LENGTH = 4096, MAX_NESTING = 8 };

#define SPACES " \t\r\n"
#define SYMBOLS "<>=!~"

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Steps over one character, or a whole quoted text. */
static const char *step(const char *at)
{
    const char *closing = is_quote(*at) ? strchr(at + 1, *at) : NULL;
    return (closing ? closing : at) + 1;
}

/* The first of `stops` that stands outside quotes and parentheses, or the end. */
static const char *scan_to(const char *at, const char *stops)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(stops, *at)); at = step(at))
        depth += (*at == '(') - (*at == ')');
    return at;
}

static bool check_shape(const char *text, GError **error)
{
    if (strlen(text) > MAX_RULE_LENGTH)
        return refuse(error, NULL, "it is longer than %d bytes", MAX_RULE_LENGTH);
    if (strstr(text, "\u201c") || strstr(text, "\u2018") || strstr(text, "\u00a0"))
        return refuse(error, NULL, "it has a curly quote or a no-break space; retype it plainly");
    int depth = 0;
    for (const char *at = text; *at; at = step(at)) {
        if (is_quote(*at) && step(at) == at + 1)
            return refuse(error, NULL, "the quote at %s is not closed", at);
        depth += (*at == '(') - (*at == ')');
        if (depth < 0)
            return refuse(error, NULL, "there is a \")\" with no \"(\"");
        if (depth > MAX_NESTING)
            return refuse(error, NULL, "it is nested more than %d levels deep", MAX_NESTING);
    }
    return depth == 0 || refuse(error, NULL, "a \"(\" is not closed");
}

static char *trimmed(struct pool *pool, const char *start, const char *end)
{
    return g_strstrip(pool_copy(pool, start, end - start));
}

static const char *unquoted(struct pool *pool, const char *start, const char *end)
{
    char *text = pool_alloc(pool, end - start + 1);
    char *out = text;
    for (const char *at = start; at < end; at = step(at)) {
        size_t length = step(at) - at;
        out = length > 1 ? mempcpy(out, at + 1, length - 2) : mempcpy(out, at, 1);
    }
    return text;
}

static GPtrArray *split_at_commas(struct pool *pool, const char *text)
{
    GPtrArray *parts = pool_list(pool);
    for (const char *at = text; *text; at++) {
        const char *end = scan_to(at, ",");
        g_ptr_array_add(parts, trimmed(pool, at, end));
        if (!*end)
            break;
        at = end;
    }
    return parts;
}

/* Adds `text` to a map if it is key=value. A key that is repeated gives a list. */
static bool add_option(struct pool *pool, const char *text, struct node *options)
{
    const char *end = text + strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
    const char *equals = end + strspn(end, SPACES);
    if (end == text || *equals != '=')
        return false;
    const char *key = pool_copy(pool, text, end - text);
    const char *start = equals + 1 + strspn(equals + 1, SPACES);
    struct node *value = node_new_text(pool, unquoted(pool, start, start + strlen(start)), NULL);
    const struct node *earlier = node_get(options, key);
    if (earlier) {
        struct node *list = node_new(pool, NODE_LIST, NULL);
        if (earlier->items)
            list->items = earlier->items;
        else
            g_ptr_array_add(list->items, (void *)earlier);
        g_ptr_array_add(list->items, value);
        value = list;
    }
    node_set(pool, options, key, value);
    return true;
}

/* Reads words from left to right. */
struct scanner {
    struct pool *pool;
    const char *at;
    GError **error;
};

static const char *take_until(struct scanner *scanner, const char *stops)
{
    const char *start = scanner->at + strspn(scanner->at, SPACES);
    scanner->at = scan_to(start, stops);
    return trimmed(scanner->pool, start, scanner->at);
}

static const char *take_name(struct scanner *scanner)
{
    const char *word = take_until(scanner, SPACES SYMBOLS);
    return unquoted(scanner->pool, word, word + strlen(word));
}

static bool take_keyword(struct scanner *scanner, const char *keyword)
{
    struct scanner ahead = *scanner;
    if (g_ascii_strcasecmp(take_until(&ahead, SPACES), keyword) != 0)
        return false;
    *scanner = ahead;
    return true;
}

/* Returns 0, and takes nothing, if no operator comes next. */
static uint32_t take_operator(struct scanner *scanner)
{
    struct scanner ahead = *scanner;
    const char *start = ahead.at + strspn(ahead.at, SPACES);
    ahead.at = start + strspn(start, SYMBOLS);
    uint32_t op = pav_operator_parse(ahead.at > start ? trimmed(ahead.pool, start, ahead.at)
                                                      : take_until(&ahead, SPACES));
    if (op)
        *scanner = ahead;
    return op;
}

static bool take_value(struct scanner *scanner, struct condition *condition)
{
    condition->value = take_until(scanner, SPACES);
    if (!*condition->value)
        return refuse(scanner->error, NULL, "a value has to follow %s",
                      pav_operator_symbol(condition->op));
    /* In `a == x&&b == y` they would be taken for text, and match nothing. */
    const char *symbol = scan_to(condition->value, "&|$");
    if (*symbol)
        return refuse(scanner->error, NULL,
                      "unexpected \"%c\" in %s; join tests with `and`, and put text in quotes",
                      *symbol, condition->value);
    /* A unit may stand apart, as in `64 KiB`. */
    struct scanner ahead = *scanner;
    const char *unit = take_until(&ahead, SPACES);
    const char *joined = pool_format(scanner->pool, "%s %s", condition->value, unit);
    struct pav_value quantity;
    enum pav_dimension dimension;
    if (*unit && !pav_quantity_parse(joined, &quantity, &dimension)) {
        condition->value = joined;
        *scanner = ahead;
    }
    return true;
}

static bool take_conditions(struct scanner *scanner, GPtrArray *where)
{
    do {
        struct condition *condition = pool_new(scanner->pool, struct condition, 1);
        condition->field = take_name(scanner);
        condition->op = take_operator(scanner);
        if (!*condition->field || !condition->op)
            return refuse(scanner->error, NULL,
                          "a test is FIELD OP VALUE, as in `where fd != 0`; the operators are "
                          "> >= < <= == != and ~");
        if (!take_value(scanner, condition))
            return false;
        g_ptr_array_add(where, condition);
    } while (take_keyword(scanner, "and"));
    return true;
}

static bool take_detector(struct scanner *scanner, struct rule *rule)
{
    rule->detector = take_until(scanner, SPACES "(");
    if (!*rule->detector)
        return refuse(scanner->error, NULL, "a detector has to follow isAnomaly");
    const char *open = scanner->at + strspn(scanner->at, SPACES);
    if (*open != '(')
        return true;
    const char *close = scan_to(open + 1, ")");
    scanner->at = close + 1;
    GPtrArray *parts = split_at_commas(scanner->pool, trimmed(scanner->pool, open + 1, close));
    FOR_EACH (const char, part, parts)
        if (!add_option(scanner->pool, part, rule->options))
            return refuse(scanner->error, NULL, "\"%s\" should be key=value", part);
    return true;
}

static bool expect_end(struct scanner *scanner)
{
    static const char *const keywords[] = {"where",
                                           "by",
                                           "and",
                                           "isAnomaly",
                                           "equals",
                                           "notequal",
                                           "lessthan",
                                           "greaterthan",
                                           "greaterthanorequalto",
                                           "lessthanorequalto"};
    const char *word = take_until(scanner, SPACES);
    if (!*word)
        return true;
    struct pav_guess guess = {.word = word};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        pav_guess_offer(&guess, keywords[i]);
    if (g_ascii_strcasecmp(word, "or") == 0)
        return refuse(scanner->error, NULL, "there is no `or`; write a rule for each case");
    if (g_ascii_strcasecmp(word, "and") == 0)
        return refuse(scanner->error, NULL,
                      "further tests start with `where`, as in `> 1ms where fd = 3 and ret > 0`");
    if (guess.best && guess.distance > 0)
        return refuse(scanner->error, NULL, "unexpected \"%s\"; did you mean \"%s\"?", word,
                      guess.best);
    return refuse(
        scanner->error, NULL,
        "unexpected \"%s\"; a rule is SUBJECT [OP VALUE | isAnomaly DETECTOR] [where TEST "
        "{and TEST}] [by FIELD] [: ACTION, ...], and OP is > >= < <= == != or ~",
        word);
}

static bool starts_with_print(const char *text)
{
    return g_ascii_strncasecmp(text, "Print ", strlen("Print ")) == 0;
}

static const char *find_actions(const char *text)
{
    const char *colon = NULL;
    for (const char *at = text; *at; at = step(at))
        if (*at == ':' && (!at[1] || g_ascii_isspace(at[1]) || starts_with_print(at + 1) ||
                           (at > text && g_ascii_isspace(at[-1]))))
            colon = at;
    return colon;
}

static bool parse_actions(struct pool *pool, const char *text, GPtrArray *actions, GError **error)
{
    GPtrArray *parts = split_at_commas(pool, text);
    FOR_EACH (char, part, parts) {
        char *action = starts_with_print(part) ? g_strchug(part + strlen("Print ")) : part;
        if (!*action || strpbrk(action, SPACES))
            return refuse(error, NULL, "\"%s\" is not an action; put one comma between actions",
                          action);
        g_ptr_array_add(actions, action);
    }
    return actions->len > 0 || refuse(error, NULL, "an action has to follow the colon");
}

bool rule_parse(struct pool *pool, const char *text, struct rule *rule, GError **error)
{
    *rule = (struct rule){.options = node_new(pool, NODE_MAP, NULL),
                          .where = pool_list(pool),
                          .actions = pool_list(pool)};
    if (!check_shape(text, error))
        return false;
    const char *colon = find_actions(text);
    const char *head = colon ? trimmed(pool, text, colon) : text;
    struct scanner scanner = {.pool = pool, .at = head, .error = error};
    if (!check_shape(head, error) ||
        (colon && !parse_actions(pool, colon + 1, rule->actions, error)))
        return false;

    rule->subject = take_until(&scanner, SPACES SYMBOLS);
    if (!*rule->subject)
        return refuse(error, NULL,
                      "it has to start with an event, as in `EVENT.FIELD > 10 : alert`");
    rule->test.op = take_operator(&scanner);
    if (rule->test.op && !take_value(&scanner, &rule->test))
        return false;
    if (!rule->test.op && take_keyword(&scanner, "isAnomaly") && !take_detector(&scanner, rule))
        return false;
    for (;;) {
        if (take_keyword(&scanner, "where")) {
            if (!take_conditions(&scanner, rule->where))
                return false;
        } else if (!rule->by && take_keyword(&scanner, "by")) {
            rule->by = take_name(&scanner);
            if (!*rule->by)
                return refuse(error, NULL, "a field has to follow `by`");
        } else {
            return expect_end(&scanner);
        }
    }
}

bool rule_parse_where(struct pool *pool, const char *text, GPtrArray *where, GError **error)
{
    struct scanner scanner = {.pool = pool, .at = text, .error = error};
    return check_shape(text, error) && take_conditions(&scanner, where) && expect_end(&scanner);
}

static void add_reading(struct pool *pool, struct subject *subject, const char *event,
                        const char *field)
{
    struct reading *reading = pool_new(pool, struct reading, 1);
    reading->event = event;
    reading->field = field ? unquoted(pool, field, field + strlen(field)) : NULL;
    g_ptr_array_insert(subject->readings, 0, reading);
}

static bool parse_call(struct pool *pool, const char *text, const char *open,
                       struct subject *subject, GError **error)
{
    const char *close = scan_to(open + 1, ")");
    if (close[1] && close[1] != '.')
        return refuse(error, NULL, "unexpected \"%s\" after the \")\"", close + 1);
    subject->function = pool_adopt(pool, g_ascii_strdown(text, open - text), g_free);
    subject->arguments = pool_list(pool);
    subject->options = node_new(pool, NODE_MAP, NULL);
    GPtrArray *parts = split_at_commas(pool, trimmed(pool, open + 1, close));
    FOR_EACH (char, part, parts)
        if (!add_option(pool, part, subject->options))
            g_ptr_array_add(subject->arguments, part);
    add_reading(pool, subject, trimmed(pool, text, close + 1), close[1] ? close + 2 : NULL);
    return true;
}

bool subject_parse(struct pool *pool, const char *text, struct subject *subject, GError **error)
{
    *subject = (struct subject){.readings = pool_list(pool)};
    if (!check_shape(text, error))
        return false;
    const char *end = text;
    while (g_ascii_isalnum(*end) || (*end && strchr("_-", *end)) ||
           (*end == '.' && g_ascii_isdigit(end[1])))
        end++;
    if (end > text && *end == '(')
        return parse_call(pool, text, end, subject, error);

    for (const char *dot = scan_to(text, "."); *dot; dot = scan_to(dot + 1, "."))
        add_reading(pool, subject, unquoted(pool, text, dot), dot + 1);
    add_reading(pool, subject, unquoted(pool, text, text + strlen(text)), NULL);
    return true;
}

const char *subject_join(struct pool *pool, const char *event, const char *field)
{
    if (!field)
        return event;
    const char *quote = strchr(field, '"')                       ? "'"
                        : strpbrk(field, SPACES SYMBOLS ".,()'") ? "\""
                                                                 : "";
    return pool_format(pool, "%s.%s%s%s", event, quote, field, quote);
}
