/* A candidate for the root cause, and the extra work that has been traced to it. */
#pragma once

#include "walk.h"

/* A relation between two functions, over all the contexts in which it rose. */
struct cause {
    GArray *relations; /* Of struct relation, one for each pair of contexts. */
    double work;
    double share;     /* Of the extra work. */
    struct walk walk; /* The one that it explains most of, */
    guint step;       /* its place in that, */
    double walk_work; /* and how much. */
    GArray *in_step;  /* Of uint32_t: routines that rose with it, call for call. */
};

struct cause *cause_new(void);
void cause_free(void *data);
/* Adds work that reached it as step number `step` of a walk. */
void cause_credit(struct cause *cause, const struct walk *walk, guint step, double work);

static inline const struct relation *cause_relation(const struct cause *cause)
{
    return walk_step(&cause->walk, cause->step);
}

struct fraction cause_fraction(const struct cause *cause, const struct comparison *comparison,
                               enum run run);

/* Joins the causes that rose in step with each other, and puts the greatest first. */
void causes_arrange(GPtrArray *causes, const struct comparison *comparison);
