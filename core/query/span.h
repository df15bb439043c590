/* A stretch of what the user typed. It remembers the whole, so that an error can point into it. */
#pragma once

#include "base/pool.h"

#define SPACES " \t\r\n"
#define OPERATOR_SYMBOLS "<>=!~"

struct span {
    const char *source;
    const char *start, *end;
};

struct span span_of(const char *text);
/* The place of `text` in `within` or, if it is not there, the text on its own. */
struct span span_find(struct span within, const char *text);

static inline struct span span_part(struct span span, const char *start, const char *end)
{
    return (struct span){span.source, start, end};
}

static inline bool span_is_empty(struct span span)
{
    return span.start == span.end;
}

struct span span_trim(struct span span);
/* Ignores case. */
bool span_is(struct span span, const char *word);
/* Steps over one character, or a whole quoted text. */
const char *span_step(struct span span, const char *at);
/* The first of `stops` that stands outside quotes and parentheses, or the end. */
const char *span_scan(struct span span, const char *stops);
/* Removes from `rest` the next word: what stands before the first of `stops`. */
struct span span_take(struct span *rest, const char *stops);
/* Whether it ends with the ")" that closes the "(" at `open`. */
bool span_closes(struct span span, const char *open);

const char *span_text(struct pool *pool, struct span span);
/* Without its quotes. Quoted pieces join what stands beside them, as in a shell. */
const char *span_unquote(struct pool *pool, struct span span);

/* The message, then the source on a line of its own, and under that a mark with the column. If
 * the span is all of the source, only the message. */
PAV_PRINTF(3) const char *span_point(struct pool *pool, struct span span, const char *format, ...);
/* Sets an error in that form, as an expression that is false. */
#define refuse_at(pool, error, span, ...)                                                          \
    refuse(error, NULL, "%s", span_point(pool, span, __VA_ARGS__))
