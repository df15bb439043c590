/* Ranks the relations that rose by the extra work that each explains, and gives the verdict.
 *
 * With a named symptom, work is that function's calls. Without one, every context is a symptom, and
 * a call weighs as much as the CPU time that a call of its function takes. */
#pragma once

#include "cause.h"

enum verdict { VERDICT_UNCHANGED, VERDICT_ROOT_CAUSE, VERDICT_MORE_INPUT, VERDICT_TOO_FEW };

/* A routine whose calls take much longer than they did. */
struct slowdown {
    uint32_t routine; /* Or ROUTINE_NONE. */
    uint32_t busiest; /* It, or a callee that is compared as part of it and has more samples. */
    double factor;
    double samples[N_RUNS]; /* For each call. */
    double work;            /* The samples that no count explains. */
    unsigned rank;          /* Among the causes, from 1; 0 if it is none. */
    double share;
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
    double extra; /* The work that more calls account for. */
    struct slowdown slower;
};

struct question {
    const struct census *runs[N_RUNS];
    const struct routines *routines;
    uint32_t symptom;           /* Or ROUTINE_NONE. */
    const struct tree *timings; /* Further samples to judge the cost of calls by, or NULL. */
};

struct diagnosis *diagnose(const struct question *question);
/* Makes the slowdown a cause, and shares the extra work anew. */
void diagnosis_rank_slowdown(struct diagnosis *diagnosis, const struct question *question);
/* Takes NULL. */
void diagnosis_free(struct diagnosis *diagnosis);
typedef struct diagnosis Diagnosis;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)
