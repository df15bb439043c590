/* Taking spans. Each thread has a list and memory of its own, so nothing is locked. */
#include "internal.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_TEXTS = 129,
    MAX_TEXT_LENGTH = 4096,
    MAX_DEPTH = 256,
    FIRST_CHUNK = 1024,
    HUGE_CHUNK = 2 << 20,
};
static const size_t MAX_MEMORY = (size_t)1 << 30;

struct recorder {
    struct pav_span_thread thread;
    struct pav_span *last;
    struct pav_span *adopter;
    char *free;
    size_t room;
    size_t chunk_size;
    unsigned depth;
    struct level {
        struct pav_span *first; /* What the caller holds, */
        struct pav_span *part;  /* and what marks have put in its place. */
    } levels[MAX_DEPTH];
};

int pav_spans_on_;
static _Atomic(struct pav_span_thread *) threads;
static atomic_size_t memory_used;
static atomic_uint_least64_t dropped;
static _Thread_local struct recorder *own;

/* Here, so that linking with any span links with the rest. Before the program's own constructors.
 */
__attribute__((constructor(101))) static void start_at_load(void)
{
    int saved = errno;
    pav_spans_start_from_environment();
    errno = saved;
}

int64_t pav_span_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void *allocate(size_t size)
{
    if (memory_used + size > MAX_MEMORY)
        return NULL;
    memory_used += size;
    int saved = errno;
    void *memory = size < HUGE_CHUNK ? malloc(size) : aligned_alloc(HUGE_CHUNK, size);
    /* Faulting in small pages would cost more than taking the spans. */
    if (memory && size >= HUGE_CHUNK)
        madvise(memory, size, MADV_HUGEPAGE);
    errno = saved;
    return memory;
}

static struct recorder *own_recorder(void)
{
    if (own)
        return own;
    own = allocate(sizeof *own);
    if (own) {
        memset(own, 0, offsetof(struct recorder, levels));
        own->thread.tid = gettid();
        own->thread.next = threads;
        while (!atomic_compare_exchange_weak(&threads, &own->thread.next, &own->thread))
            continue;
    }
    return own;
}

static struct pav_span *take_room(struct recorder *recorder, size_t size)
{
    size = (size + alignof(struct pav_span) - 1) & ~(alignof(struct pav_span) - 1);
    if (size > recorder->room) {
        size_t chunk = recorder->chunk_size ? 2 * recorder->chunk_size : FIRST_CHUNK;
        chunk = chunk > HUGE_CHUNK ? HUGE_CHUNK : chunk < size ? size : chunk;
        char *memory = allocate(chunk);
        if (!memory)
            return NULL;
        recorder->free = memory;
        recorder->room = recorder->chunk_size = chunk;
    }
    recorder->room -= size;
    recorder->free += size;
    return (struct pav_span *)(recorder->free - size);
}

static struct pav_span *add_span(struct recorder *recorder, struct pav_span *parent,
                                 const char *const *texts, size_t count)
{
    size_t lengths[MAX_TEXTS];
    size_t size = offsetof(struct pav_span, texts);
    count = count < MAX_TEXTS ? count : MAX_TEXTS;
    for (size_t i = 0; i < count; i++) {
        lengths[i] = texts[i] ? strnlen(texts[i], MAX_TEXT_LENGTH) : 0;
        size += lengths[i] + 1;
    }
    struct pav_span *span = take_room(recorder, size < sizeof *span ? sizeof *span : size);
    if (!span) {
        dropped++;
        return NULL;
    }
    atomic_init(&span->next, NULL);
    atomic_init(&span->end, 0);
    span->parent = parent;
    span->n_texts = count;
    char *out = span->texts;
    for (size_t i = 0; i < count; i++) {
        if (lengths[i] > 0)
            out = mempcpy(out, texts[i], lengths[i]);
        *out++ = '\0';
    }
    span->start = pav_span_now();
    atomic_store_explicit(recorder->last ? &recorder->last->next : &recorder->thread.first, span,
                          memory_order_release);
    return recorder->last = span;
}

struct pav_span *pav_span_innermost(void)
{
    if (!own)
        return NULL;
    return own->depth > 0 ? own->levels[own->depth - 1].part : own->adopter;
}

struct pav_span *pav_span_open_(const char *const *texts, size_t count)
{
    struct recorder *recorder = own_recorder();
    if (!recorder || recorder->depth == MAX_DEPTH) {
        dropped++;
        return NULL;
    }
    struct pav_span *span = add_span(recorder, pav_span_innermost(), texts, count);
    if (span)
        recorder->levels[recorder->depth++] = (struct level){span, span};
    return span;
}

void pav_span_mark_(const char *const *texts, size_t count)
{
    if (!own || own->depth == 0) {
        dropped++;
        return;
    }
    struct level *level = &own->levels[own->depth - 1];
    struct pav_span *next = add_span(own, level->part->parent, texts, count);
    if (next) {
        atomic_store_explicit(&level->part->end, next->start, memory_order_relaxed);
        level->part = next;
    }
}

void pav_span_end(struct pav_span *span)
{
    struct recorder *recorder = own;
    unsigned depth = span && recorder ? recorder->depth : 0;
    while (depth > 0 && recorder->levels[depth - 1].first != span)
        depth--;
    if (depth == 0)
        return; /* It has ended already, or is from before a fork. */
    int64_t now = pav_span_now();
    while (recorder->depth >= depth)
        atomic_store_explicit(&recorder->levels[--recorder->depth].part->end, now,
                              memory_order_relaxed);
}

void pav_span_adopt(struct pav_span *parent)
{
    if (pav_spans_on_ && own_recorder())
        own->adopter = parent;
}

const struct pav_span_thread *pav_span_threads(void)
{
    return threads;
}

uint64_t pav_spans_dropped(void)
{
    return dropped;
}

void pav_spans_forget(void)
{
    /* Still reachable, for the sake of leak checkers. */
    static struct pav_span_thread *volatile inherited;
    inherited = inherited ? inherited : threads;
    threads = NULL;
    own = NULL;
    dropped = 0;
}
