#include "query/span.h"

struct span span_of(const char *text)
{
    return (struct span){text, text, text + strlen(text)};
}

struct span span_find(struct span within, const char *text)
{
    size_t length = strlen(text);
    const char *found =
        within.source ? memmem(within.start, within.end - within.start, text, length) : NULL;
    return found ? span_part(within, found, found + length) : span_of(text);
}

struct span span_trim(struct span span)
{
    while (span.start < span.end && g_ascii_isspace(*span.start))
        span.start++;
    while (span.start < span.end && g_ascii_isspace(span.end[-1]))
        span.end--;
    return span;
}

bool span_is(struct span span, const char *word)
{
    size_t length = span.end - span.start;
    return length == strlen(word) && g_ascii_strncasecmp(span.start, word, length) == 0;
}

const char *span_step(struct span span, const char *at)
{
    const char *closing = *at == '"' || *at == '\'' ? memchr(at + 1, *at, span.end - at - 1) : NULL;
    return (closing ? closing : at) + 1;
}

/* The ">" of `request->size` is no operator. */
static bool ends_arrow(struct span span, const char *at)
{
    return *at == '>' && at - span.start >= 2 && at[-1] == '-' && at + 1 < span.end &&
           (g_ascii_isalpha(at[1]) || at[1] == '_');
}

const char *span_scan(struct span span, const char *stops)
{
    const char *at = span.start;
    for (int depth = 0; at < span.end && (depth > 0 || !strchr(stops, *at) || ends_arrow(span, at));
         at = span_step(span, at))
        depth += (*at == '(') - (*at == ')');
    return at;
}

struct span span_take(struct span *rest, const char *stops)
{
    while (rest->start < rest->end && strchr(SPACES, *rest->start))
        rest->start++;
    struct span word = span_part(*rest, rest->start, span_scan(*rest, stops));
    rest->start = word.end;
    return word;
}

bool span_closes(struct span span, const char *open)
{
    return open < span.end && *open == '(' &&
           span_scan(span_part(span, open + 1, span.end), ")") == span.end - 1;
}

const char *span_text(struct pool *pool, struct span span)
{
    return pool_copy(pool, span.start, span.end - span.start);
}

const char *span_unquote(struct pool *pool, struct span span)
{
    char *text = pool_alloc(pool, span.end - span.start + 1);
    char *out = text;
    for (const char *at = span.start; at < span.end; at = span_step(span, at)) {
        size_t length = span_step(span, at) - at;
        out = length > 1 ? mempcpy(out, at + 1, length - 2) : mempcpy(out, at, 1);
    }
    return text;
}

static int count_characters(const char *start, const char *end)
{
    int count = 0;
    for (const char *at = start; at < end; at++)
        count += (*at & 0xc0) != 0x80;
    return count;
}

const char *span_point(struct pool *pool, struct span span, const char *format, ...)
{
    enum { CONTEXT = 100 };
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);

    if (span.start == span.source && !*span.end)
        return pool_text(pool, message);
    const char *first = span.start - MIN(span.start - span.source, CONTEXT);
    const char *last = span.start + strnlen(span.start, CONTEXT);
    g_autofree char *line = g_strdelimit(g_strndup(first, last - first), SPACES, ' ');
    g_autofree char *mark =
        g_strnfill(MAX(count_characters(span.start, MIN(span.end, last)), 1), '^');
    return pool_format(pool, "%s\n%s\n%*s%s column %d", message, line,
                       count_characters(first, span.start), "", mark,
                       count_characters(span.source, span.start) + 1);
}
