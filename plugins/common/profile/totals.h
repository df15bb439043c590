/* A profile's time, added up by function. */
#pragma once

#include "stacks.h"

/* Samples or waits. */
struct tally {
    double time;
    double squares; /* Of the parts of `time`, which give its variance. */
    double longest;
    uint64_t count;
};

void tally_add(struct tally *tally, struct tally more);
/* Adds one sample or wait to an array of struct tally, which has one for each node. */
void tallies_add(GArray *tallies, const struct stacks *stacks, uint32_t node, int64_t duration);

static inline struct tally tallies_at(const GArray *tallies, uint32_t index)
{
    return index < tallies->len ? g_array_index(tallies, struct tally, index) : (struct tally){0};
}

#define WAIT_FOR_CPU "[waiting for a CPU]"

bool node_is_wait(const struct stacks *stacks, uint32_t node);
/* Says where a wait was, as "read < load_config < main". */
char *node_describe_wait(const struct stacks *stacks, uint32_t node);
