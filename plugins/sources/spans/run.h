/* The spans of one run, from either format. */
#pragma once

#include "common/parse/json.h"

#include <stdbool.h>

enum { NO_PARENT = -1, MAX_SPAN_DEPTH = 256 };

struct span {
    const char *id; /* For messages; may be NULL. */
    const char *message;
    const struct json_item *extras[2]; /* Objects, or NULL. A Chrome span has two ends. */
    int64_t start, end;                /* Nanoseconds from the baseline. */
    struct pav_value pid, tid;
    gssize parent;

    /* Set by run_arrange. */
    guint depth;
    int64_t self;
};

struct run {
    char *text;       /* The JSON, which the spans point into. */
    int64_t baseline; /* Unix time; 0 for a Chrome trace, which has none. */
    GArray *spans;
    GPtrArray *in_order; /* By start, and parents first. */
    guint n_unpaired;    /* A Chrome trace's beginnings and ends that lack the other. */
};

/* Each returns NULL, or a problem to g_free. The first wants a run that has only its text, with
 * room for two more bytes, and rewrites that. */
char *run_read(struct run *run, struct json_tree *tree, size_t length);
char *run_read_dump(struct run *run, const struct json_item *root);
char *run_read_chrome(struct run *run, const struct json_item *events);
void run_clear(struct run *run);
typedef struct run SpanRun;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpanRun, run_clear)

static inline struct span *run_span(const struct run *run, gssize index)
{
    return &g_array_index(run->spans, struct span, index);
}

/* Reads a number of units of `unit` nanoseconds. False if it is no number, or absurdly large. */
bool run_read_time(const struct json_item *item, int64_t unit, int64_t *time);
/* The messages from the root down, joined by "/". */
void run_path(const struct run *run, const struct span *span, GString *path);
