/* The conditional jumps of one function, and which of them changed its habits. */
#pragma once

#include "census.h"
#include "executable.h"

/* Finds a jump again in another build, as long as the function's own lines have not changed. */
struct branch_mark {
    int64_t line;     /* Counted from the function's first; 0 if unknown. */
    uint32_t ordinal; /* Among the jumps of that line. */
    uint32_t condition;
};

struct branch {
    uint64_t address;
    struct branch_mark mark;
    bool goes_back; /* As at the end of a loop. */
};

struct zoom {
    uint32_t routine;
    GArray *branches; /* Of struct branch. */
};

struct zoom *zoom_new(const struct executable *program, uint32_t routine);
/* Takes NULL. */
void zoom_free(struct zoom *zoom);

static inline const struct branch *zoom_branch(const struct zoom *zoom, guint index)
{
    return &g_array_index(zoom->branches, struct branch, index);
}

/* Counts one arrival at a jump, with the processor's flags. */
void zoom_count(const struct zoom *zoom, struct census *census, uint64_t index, uint64_t flags);
/* Adds the counts of another build's jump to those of its match, if it has one. */
void zoom_import(const struct zoom *zoom, struct census *census, struct branch_mark mark,
                 struct outcome_count count);

struct branch_change {
    guint branch;
    double taken[N_RUNS]; /* As a fraction. */
    double z;
    /* It is a loop that runs longer, which hardly changes the fraction. */
    bool is_loop;
    double rounds[N_RUNS]; /* For each call of the function. */
};

/* A new array of the significant changes, the greatest first. */
GArray *zoom_changes(const struct zoom *zoom, const struct census *good, const struct census *bad,
                     bool with_loops);
