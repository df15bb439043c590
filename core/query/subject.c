#include "query/subject.h"

#include "base/message.h"
#include "query/literal.h"
#include "query/parameters.h"

const char SUBJECT_JOIN[] = "window-join";

static void add_reading(struct pool *pool, struct subject *subject, const char *event,
                        const char *dot)
{
    struct span span = subject->span;
    struct reading *reading = pool_new(pool, struct reading, 1);
    reading->event = event;
    reading->field = dot < span.end ? span_unquote(pool, span_part(span, dot + 1, span.end)) : NULL;
    g_ptr_array_insert(subject->readings, 0, reading);
}

/* The "(" after a function's name, or NULL if the word is no call. */
static const char *call_opening(struct span word)
{
    const char *at = word.start;
    while (at < word.end &&
           (g_ascii_isalnum(*at) || strchr("_-", *at) || (*at == '.' && g_ascii_isdigit(at[1]))))
        at++;
    return at > word.start && at < word.end && *at == '(' ? at : NULL;
}

/* Without the field that may follow it. */
static struct span call_itself(struct span word)
{
    struct span list = span_part(word, call_opening(word) + 1, word.end);
    return span_part(word, word.start, span_scan(list, ")") + 1);
}

static void start_call(struct pool *pool, struct subject *subject, const char *function)
{
    subject->function = function;
    subject->arguments = pool_list(pool);
    subject->options = node_new(pool, NODE_MAP, NULL);
}

static bool parse_call(struct pool *pool, struct subject *subject, GError **error)
{
    struct span word = subject->span, call = call_itself(word);
    const char *open = call_opening(word);
    struct span tail = span_part(word, call.end, word.end);
    if (!span_is_empty(tail) && *tail.start != '.')
        return refuse_at(pool, error, tail, "unexpected \"%s\" after the \")\"%s",
                         span_text(pool, tail),
                         strchr("+-*/", *tail.start) ? "; put a space on each side of it" : "");
    start_call(pool, subject,
               pool_adopt(pool, g_ascii_strdown(word.start, open - word.start), g_free));
    add_reading(pool, subject, span_text(pool, call), call.end);
    return parameters_parse(pool, span_part(word, open + 1, call.end - 1), subject->arguments,
                            subject->options, error);
}

static bool parse_word(struct pool *pool, struct subject *subject, GError **error)
{
    struct span word = subject->span;
    if (call_opening(word))
        return parse_call(pool, subject, error);
    for (struct span rest = word; rest.start <= rest.end; rest.start++) {
        rest.start = span_scan(rest, ".");
        add_reading(pool, subject, span_unquote(pool, span_part(word, word.start, rest.start)),
                    rest.start);
    }
    return true;
}

/* Adds the words that are neither numbers nor $FIELD to one of the lists. */
static void sort_operands(const struct syntax *syntax, GPtrArray *calls, GPtrArray *names)
{
    if (!syntax)
        return;
    sort_operands(syntax->left, calls, names);
    sort_operands(syntax->right, calls, names);
    if (syntax->kind != SYNTAX_WORD || *syntax->span.start == '$')
        return;
    g_autofree char *text = g_strndup(syntax->span.start, syntax->span.end - syntax->span.start);
    struct pav_value number;
    enum pav_dimension dimension;
    if (pav_quantity_parse(text, &number, &dimension) && !literal_percentage(text, &number))
        g_ptr_array_add(call_opening(syntax->span) ? calls : names, (void *)syntax);
}

static bool has_several_calls(const GPtrArray *calls)
{
    FOR_EACH (const struct syntax, call, calls) {
        struct span first = call_itself(((const struct syntax *)calls->pdata[0])->span);
        struct span other = call_itself(call->span);
        if (first.end - first.start != other.end - other.start ||
            memcmp(first.start, other.start, first.end - first.start) != 0)
            return true;
    }
    return false;
}

static void join_calls(struct pool *pool, struct subject *subject, const GPtrArray *calls)
{
    start_call(pool, subject, SUBJECT_JOIN);
    add_reading(pool, subject, span_text(pool, subject->span), subject->span.end);
    FOR_EACH (const struct syntax, call, calls) {
        const char *text = span_text(pool, call->span);
        if (!g_ptr_array_find_with_equal_func(subject->arguments, text, g_str_equal, NULL))
            g_ptr_array_add(subject->arguments, (void *)text);
    }
}

/* Returns NULL if the text is a name: an argument or an entry's `event` needs no quotes. */
static const struct syntax *parse_value(struct pool *pool, struct span text,
                                        struct subject *subject)
{
    g_autoptr(GError) error = NULL;
    struct parser parser = {pool, text, &error};
    const struct syntax *value = parse_expression(&parser, PLACE_NAME);
    if (!value || parser_is_done(&parser))
        return value;
    struct span keyword =
        span_take(&(struct span){parser.rest.source, parser.rest.start, text.end}, SPACES);
    if (span_is(keyword, "by") || span_is(keyword, "show"))
        subject->hint = span_point(pool, keyword, "this clause belongs after the function's \")\"");
    if (!parser_take_keyword(&parser, "where"))
        return NULL;
    const struct syntax *where = parse_condition(&parser);
    if (!where || !parser_expect_end(&parser)) {
        subject->hint = pool_text(pool, error->message);
        return NULL;
    }
    subject->where = where;
    return value;
}

bool subject_parse(struct pool *pool, struct span text, struct subject *subject, GError **error)
{
    *subject = (struct subject){.span = text, .readings = pool_list(pool)};
    if (!parser_check(&(struct parser){pool, text, error}))
        return false;
    const struct syntax *value = parse_value(pool, text, subject);
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    sort_operands(value, calls, names);
    const GPtrArray *sources = calls->len > 0 ? calls : names;
    if (sources->len == 0)
        return parse_word(pool, subject, error);

    subject->arithmetic = value->kind == SYNTAX_WORD ? NULL : value;
    if (has_several_calls(calls)) {
        subject->span = value->span;
        join_calls(pool, subject, calls);
        return true;
    }
    subject->span = ((const struct syntax *)sources->pdata[0])->span;
    return parse_word(pool, subject, error);
}

const char *subject_of_field(struct pool *pool, const char *event, const char *field)
{
    if (!field)
        return event;
    const char *quote = strchr(field, '"')                                ? "'"
                        : strpbrk(field, SPACES OPERATOR_SYMBOLS ".,()'") ? "\""
                                                                          : "";
    return pool_format(pool, "%s.%s%s%s", event, quote, field, quote);
}
