/* Named, nested measurements of a program's steps, for C99 and C++11 with GCC or Clang.
 * pkg-config name: pavcore-span.
 *
 *     void compile(const char *file)
 *     {
 *         PAV_SPAN("Compile", "file", file);
 *         parse(file);
 *         PAV_SPAN_MARK("Optimise");
 *         ...
 *     }
 *
 * Run the program with PAVCORE_SPANS=FILE, and it writes its spans there when it exits, with those
 * of its children. Without that, a span is one test of a flag, and its arguments are not evaluated.
 * Every function may be called from any thread, but not from a signal handler. Text is copied. */
#ifndef PAVCORE_SPAN_H
#define PAVCORE_SPAN_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* So that a program and its libraries, each linked with a copy, share one set of spans. */
#pragma GCC visibility push(default)

struct pav_span;

/* Each macro takes a message, and then any number of extras as a key and a value. All are C
 * strings, and NULL stands for an empty one. They leave errno as it was. */

/* Times the rest of the enclosing block, however it is left. */
#define PAV_SPAN(...) PAV_SPAN_AS(PAV_SPAN_NAME_(__COUNTER__), __VA_ARGS__)
/* Likewise, with a variable for pav_span_adopt. */
#define PAV_SPAN_AS(variable, ...)                                                                 \
    __attribute__((__cleanup__(pav_span_leave_), __unused__)) struct pav_span *const variable =    \
        PAV_SPAN_BEGIN(__VA_ARGS__)
/* Times the rest of the function, under its name. */
#define PAV_SPAN_FUNCTION() PAV_SPAN(__func__)
/* Starts a span for pav_span_end, on the same thread. NULL if spans are off, or it was dropped. */
#define PAV_SPAN_BEGIN(...)                                                                        \
    (pav_spans_are_on() ? PAV_SPAN_CALL_(pav_span_open_, __VA_ARGS__) : NULL)
/* Ends this thread's innermost span, and starts the next part in its place. */
#define PAV_SPAN_MARK(...)                                                                         \
    (pav_spans_are_on() ? PAV_SPAN_CALL_(pav_span_mark_, __VA_ARGS__) : (void)0)

/* Whether spans are being taken. */
static inline int pav_spans_are_on(void);
/* Ends a span, or the part that a mark put in its place, and any that were left open inside it.
 * Takes NULL. */
void pav_span_end(struct pav_span *span);
/* Puts this thread's outermost spans under one of another thread, which may have ended.
 * Without that, or with NULL, they are roots. */
void pav_span_adopt(struct pav_span *parent);

/* The next three block, and return 0, or -1 with errno set. */

/* Turns spans on as PAVCORE_SPANS=path would have. If they are on already it does nothing, so the
 * user's choice of a file wins. It sets variables for children: call it before there are other
 * threads. EINVAL means that `path` is empty, or is there and is not a regular file. */
int pav_spans_start(const char *path);
/* Puts the spans of a dump, such as that of Charmcraft's --measure, under this thread's innermost
 * one. Does nothing when spans are off. EINVAL means that the file is not a whole dump. */
int pav_spans_merge(const char *path);
/* Writes the dump now, as before exec or _exit; a later one replaces it. Spans that are still open
 * end now in it. Does nothing when spans are off. */
int pav_spans_dump(void);

/* The rest is for the macros. */
extern int pav_spans_on_;
struct pav_span *pav_span_open_(const char *const *texts, size_t count);
void pav_span_mark_(const char *const *texts, size_t count);

#pragma GCC visibility pop

#define PAV_SPAN_NAME_(number) PAV_SPAN_JOIN_(pav_span_, number)
#define PAV_SPAN_JOIN_(a, b) a##b

static inline int pav_spans_are_on(void)
{
    return (int)__builtin_expect(pav_spans_on_, 0);
}

static inline void pav_span_leave_(struct pav_span *const *span)
{
    if (*span)
        pav_span_end(*span);
}

/* The texts go in an array, so that the compiler checks their types and their number. A mistake
 * would otherwise show only on the day that somebody turns spans on. */
#ifdef __cplusplus
}

extern "C++" template <typename Function, size_t count>
inline auto pav_span_call_(Function function, const char *const (&texts)[count])
    -> decltype(function(texts, count))
{
    static_assert(count % 2 == 1, "a key lacks its value");
    return function(texts, count);
}
#define PAV_SPAN_CALL_(function, ...) pav_span_call_(function, {__VA_ARGS__})
#else
#define PAV_SPAN_CALL_(function, ...)                                                              \
    (PAV_SPAN_EACH_KEY_NEEDS_A_VALUE_(PAV_SPAN_COUNT_(__VA_ARGS__)),                               \
     function((const char *const[]){__VA_ARGS__}, PAV_SPAN_COUNT_(__VA_ARGS__)))
#define PAV_SPAN_COUNT_(...) (sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))
#define PAV_SPAN_EACH_KEY_NEEDS_A_VALUE_(count) (void)sizeof(char[(count) % 2 ? 1 : -1])
#endif

#endif
