/* Everything that was counted in a run, or in a window of one. */
#pragma once

#include "tree.h"

/* How often a conditional jump of the zoomed function went each way. */
struct outcome_count {
    uint64_t taken;
    uint64_t passed;
};

struct census {
    struct tree tree;
    GArray *branches; /* Of struct outcome_count, by the branch's number in this build. */
    /* Of uint64_t, by routine: the samples that fell in it for lack of a probe. */
    GArray *unprobed;
    uint64_t sample_period; /* The nanoseconds of CPU time in a sample; 0 if there were none. */
    uint64_t events;
    uint64_t lost;
};

void census_init(struct census *census);
void census_clear(struct census *census);
void census_reset(struct census *census);
void census_add(struct census *census, const struct census *more);
/* Thins out its samples to one for each `period`, if they are denser than that. */
void census_thin_samples(struct census *census, uint64_t period);

/* Each makes the count if it is not there. */
struct outcome_count *census_branch(struct census *census, uint32_t branch);
uint64_t *census_unprobed(struct census *census, uint32_t routine);
/* Each gives zero instead. */
struct outcome_count census_read_branch(const struct census *census, uint32_t branch);
uint64_t census_read_unprobed(const struct census *census, uint32_t routine);
