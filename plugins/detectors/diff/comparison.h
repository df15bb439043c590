/* Two profiles in one tree of stacks, and how each function differs between them. */
#pragma once

#include "common/profile/totals.h"

enum side { BEFORE, AFTER, N_SIDES };

struct comparison {
    struct stacks *stacks;
    GArray *tallies[N_SIDES]; /* By node. */
};

/* A function's own time on the CPU, or the waits at one place. */
struct change {
    char *name;
    const char *module;
    bool is_wait;
    bool has_callees;  /* The time is instead that of one stack and all that lies under it. */
    uint32_t function; /* Its number in the stacks. */
    struct tally sides[N_SIDES];
    double expected; /* The time before, scaled to the length of the run after. */
    bool is_significant;
};

struct changes {
    GArray *all; /* struct change, the largest difference first. */
    double on_cpu[N_SIDES];
    double scale; /* How many times as long most functions take after. */
};

/* A node's time on the CPU, with that of its callees. */
struct subtree {
    struct tally sides[N_SIDES];
    uint32_t first_child, next_sibling; /* STACKS_ROOT if there is none. */
};

void comparison_init(struct comparison *comparison);
void comparison_clear(struct comparison *comparison);
void comparison_add(struct comparison *comparison, enum side side,
                    const struct profile_entry *entry);
/* By node; to be freed. `is_left_out` may be NULL, or says of each function whether to ignore its
 * own time. */
struct subtree *comparison_subtrees(const struct comparison *comparison, const bool *is_left_out);
/* `threshold` is the least change that counts, as a fraction. The caller frees `all`. */
struct changes comparison_changes(const struct comparison *comparison, double threshold,
                                  bool may_scale);
