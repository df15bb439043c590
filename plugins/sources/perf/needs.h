/* What the queries that the core offers say about each event, beyond its rows and columns. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

struct needs {
    /* It enters a system call, and some query needs the stacks of those calls that prove slow. This
     * is their exit; or NULL. */
    const struct pav_event *call_exit;
    bool closes_call;  /* It is such an exit. */
    bool already_open; /* Calls that began before the run are wanted too. */

    /* The rest is private. */
    GArray *clauses; /* Of the rows that need their stacks whatever becomes of them. */
    struct pav_filter filter;
    GPtrArray *rationed; /* The query inputs that have added none. */
};

/* A table of struct needs, from an array of struct pav_query. */
GHashTable *needs_collect(const GPtrArray *queries);
/* Never NULL. */
const struct needs *needs_of(GHashTable *all, const struct pav_event *event);
/* The rows whose stacks have to be taken as they happen; NULL for none. */
const struct pav_filter *needs_stacks(const struct needs *needs, const struct pav_event *event);
/* Whether an input wants the stacks of system calls, and can do with those of the slow ones. */
bool needs_rations(GHashTable *all, const struct pav_query_input *input);
