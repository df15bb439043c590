/* Refinement: the way back from one context of a symptom to where its input came in. The effects of
 * the steps and the growth of the input add up to the growth of the symptom. */
#pragma once

#include "comparison.h"

struct walk {
    uint32_t symptom;
    GArray *steps;  /* Of struct relation, from the symptom backwards. */
    uint32_t entry; /* The context that a driver calls. */
    double input;   /* The logarithm of the input's growth. */
};

/* `walk` is zeroed or has been used before. */
void walk_back(struct walk *walk, const struct comparison *comparison, uint32_t symptom);
void walk_clear(struct walk *walk);

static inline const struct relation *walk_step(const struct walk *walk, guint index)
{
    return &g_array_index(walk->steps, struct relation, index);
}
