/* Ranks the relations that rose by the extra work that each explains, and gives the verdict.
 *
 * With a named symptom, work is that function's calls. Without one, every context is a symptom, and
 * a call weighs as much as the CPU time that a call of its function takes. */
#pragma once

#include "walk.h"

enum verdict { VERDICT_UNCHANGED, VERDICT_ROOT_CAUSE, VERDICT_MORE_INPUT, VERDICT_TOO_FEW };

/* A relation between two functions, over all the contexts in which it rose. */
struct cause {
    GArray *relations; /* Of struct relation, one for each pair of contexts. */
    double work;
    double share;      /* Of the extra work. */
    struct walk walk;  /* The one that it explains most of, */
    guint step;        /* its place in that, */
    double walk_work;  /* and how much. */
    GArray *in_step;   /* Of uint32_t: routines that rose with it, call for call. */
};

struct diagnosis {
    struct comparison comparison;
    enum verdict verdict;
    GPtrArray *causes; /* The greatest first. */
    /* The typical walk among those with extra work, and the share of it that is only more input. */
    struct walk typical;
    double input_share;
    /* With VERDICT_TOO_FEW, what could not be tested; its event is the root if nothing was. */
    struct relation untested;
    /* A context's routine whose calls take much longer than they did, or ROUTINE_NONE. */
    uint32_t slower;
    double slowdown;
};

struct question {
    const struct census *runs[N_RUNS];
    const struct routines *routines;
    uint32_t symptom;           /* Or ROUTINE_NONE. */
    const struct tree *timings; /* Further samples to judge the cost of calls by, or NULL. */
};

struct diagnosis *diagnose(const struct question *question);
/* Takes NULL. */
void diagnosis_free(struct diagnosis *diagnosis);
typedef struct diagnosis Diagnosis;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)

static inline const struct relation *cause_relation(const struct cause *cause)
{
    return walk_step(&cause->walk, cause->step);
}

struct fraction cause_fraction(const struct cause *cause, const struct comparison *comparison,
                               enum run run);
/* Equal for relations of one kind between the same functions, in any comparison of one run. */
uint64_t relation_identity(const struct comparison *comparison, const struct relation *relation);
