/* Named, nested measurements of a program's steps, for C and C++. pkg-config name: pavcore-span.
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

/* Each takes a message, and then any number of extras as a key and a value, all of them strings. */

/* Times the rest of the enclosing block, however it is left. */
#define PAV_SPAN(...) PAV_SPAN_AS(PAV_SPAN_NAME_(__COUNTER__), __VA_ARGS__)
/* Likewise, with a variable for pav_span_adopt. */
#define PAV_SPAN_AS(variable, ...)                                                                 \
    __attribute__((cleanup(pav_span_leave_), unused)) struct pav_span *const variable =            \
        PAV_SPAN_BEGIN(__VA_ARGS__)
/* Times the rest of the function, under its name. */
#define PAV_SPAN_FUNCTION() PAV_SPAN(__func__)
/* Starts a span that has to be given to pav_span_end, on the same thread. NULL when spans are off.
 */
#define PAV_SPAN_BEGIN(...) (pav_spans_are_on() ? pav_span_open_(__VA_ARGS__, (char *)NULL) : NULL)
/* Ends this thread's innermost span, and starts the next part in its place. */
#define PAV_SPAN_MARK(...)                                                                         \
    (pav_spans_are_on() ? pav_span_mark_(__VA_ARGS__, (char *)NULL) : (void)0)

/* Ends a span, or the part that a mark put in its place, and any that were left open inside it.
 * Takes NULL. */
void pav_span_end(struct pav_span *span);
/* Puts this thread's outermost spans under one of another thread. Otherwise they are roots. */
void pav_span_adopt(struct pav_span *parent);

/* The next three block, and return 0, or -1 with errno set. */

/* Turns spans on as PAVCORE_SPANS=path would have. Call it before there are other threads. */
int pav_spans_start(const char *path);
/* Puts the spans of a dump, such as that of Charmcraft's --measure, under this thread's innermost
 * one. Does nothing when spans are off. EINVAL means that the file is not a whole dump. */
int pav_spans_merge(const char *path);
/* Writes the dump now, as before exec or _exit. Spans that are still open end now in it. */
int pav_spans_dump(void);

/* The rest is for the macros. */
extern int pav_spans_on_;
struct pav_span *pav_span_open_(const char *message, ...) __attribute__((nonnull(1), sentinel));
void pav_span_mark_(const char *message, ...) __attribute__((nonnull(1), sentinel));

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

#ifdef __cplusplus
}
#endif

#endif
