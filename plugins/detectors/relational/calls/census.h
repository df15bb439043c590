/* Everything that was counted in a run, or in a window of one. */
#pragma once

#include "tree.h"

/* How often a conditional jump of the zoomed function went each way. */
struct outcome_count {
    uint64_t taken;
    uint64_t passed;
};

/* The calls of one routine that return to one place. */
struct return_site {
    uint32_t caller;
    uint32_t callee;
    uint64_t offset; /* From the start of the caller's symbol. */
    uint64_t calls;
    uint64_t address; /* 0 in a baseline. */
};

struct census {
    struct tree tree;
    GArray *branches; /* Of struct outcome_count, by the branch's number in this build. */
    /* Of uint64_t, by routine: the samples that fell in it for lack of a probe. */
    GArray *unprobed;
    uint64_t sample_period; /* The nanoseconds of CPU time in a sample; 0 if there were none. */
    uint64_t events;
    uint64_t lost;
    GHashTable *sites; /* A set of struct return_site. */

    /* Of a whole run of a command; else 0 or NULL. */
    uint64_t duration;
    char *arguments;
    char *build_id;
};

void census_init(struct census *census);
void census_clear(struct census *census);
void census_reset(struct census *census);
void census_add(struct census *census, const struct census *more);
/* Thins out its samples to one for each `period`, if they are denser than that. */
void census_thin_samples(struct census *census, uint64_t period);

/* Over all of its contexts. */
double census_calls_of(const struct census *census, uint32_t routine);
void census_add_site(struct census *census, struct return_site site);
/* Of the places where a caller calls a callee, the one whose calls grew most; or NULL. */
const struct return_site *census_find_site(const struct census *good, const struct census *bad,
                                           uint32_t caller, uint32_t callee);

/* Each makes the count if it is not there. */
struct outcome_count *census_branch(struct census *census, uint32_t branch);
uint64_t *census_unprobed(struct census *census, uint32_t routine);
/* Each gives zero instead. */
struct outcome_count census_read_branch(const struct census *census, uint32_t branch);
uint64_t census_read_unprobed(const struct census *census, uint32_t routine);
