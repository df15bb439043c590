/* Ranks the relations that rose by the extra work that each explains, and gives the verdict.
 *
 * With a named symptom, work is that function's calls. Without one, every context is a symptom, and
 * a call weighs as much as the CPU time that a call of its function takes. */
#pragma once

#include "cause.h"

enum verdict { VERDICT_UNCHANGED, VERDICT_ROOT_CAUSE, VERDICT_MORE_INPUT, VERDICT_TOO_FEW };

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
