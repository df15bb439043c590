/* The file that keeps a good run for later; docs/relational.md has its format. */
#pragma once

#include "census.h"
#include "detectors/relational/baseline-file.h"
#include "zoom.h"

struct saved_branch {
    struct branch_mark mark;
    struct outcome_count count;
};

struct baseline {
    char *program;    /* NULL if it relates two events. */
    char *zoomed;     /* A function's name, or NULL. */
    GArray *branches; /* Of struct saved_branch. */
    struct census census;
};

/* Adds the functions to `routines`, as those of the good run. Parsing rewrites `text`. */
struct baseline *baseline_parse(char *text, size_t length, struct routines *routines,
                                GError **error);
struct baseline *baseline_load(const char *path, struct routines *routines, GError **error);
/* Takes NULL. */
void baseline_free(struct baseline *baseline);

/* Appends the current run, which `routines` knows as the bad one. `program` and `zoom` may be
 * NULL. */
void baseline_write(GString *out, const struct census *census, const struct routines *routines,
                    const char *program, const struct zoom *zoom);

/* What reading and writing agree on. */
extern const char *const baseline_link_kinds[N_LINK_KINDS];
