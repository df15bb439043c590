/* How long each step took in each run. A step is all the spans of one path. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

struct step {
    char *path;
    const char *message; /* The end of the path. */
    struct step *parent; /* These two are set by history_link. */
    GPtrArray *children;
    GArray *runs;      /* guint: those in which it occurs, in order, */
    GArray *durations; /* double: and its total in each. */
};

struct past_run {
    char *name;
    char *date; /* NULL if it is unknown. */
    int64_t number;
    int64_t time; /* Of its first span. */
};

struct history {
    GArray *runs;
    GPtrArray *steps;
    GHashTable *by_path;
    size_t path_bytes;
};

void history_init(struct history *history);
void history_clear(struct history *history);
/* The next span belongs to this run; it is a new one unless it has the latest one's number. */
void history_enter_run(struct history *history, int64_t number, const char *name, const char *date,
                       int64_t time);
/* Returns NULL if there are too many steps. */
struct step *history_add(struct history *history, const char *path, size_t message_length,
                         double duration);
void history_link(struct history *history);

static inline const struct past_run *history_run(const struct history *history, guint index)
{
    return &g_array_index(history->runs, struct past_run, index);
}

static inline guint step_run(const struct step *step, guint index)
{
    return g_array_index(step->runs, guint, index);
}

/* Its mean over the runs from `from` up to `to`, counting those without it as 0. */
double step_mean(const struct step *step, guint from, guint to);
