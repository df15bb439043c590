/* From two recordings to a verdict. docs/relational.md describes the method. */
#pragma once

#include "ratios.h"

enum answer {
    ANSWER_NOTHING,
    ANSWER_ROOT_CAUSE,
    ANSWER_MORE_INPUT,
    ANSWER_UNEXPLAINED /* The work grew, but in nothing that can be seen into. */
};

/* A function in which ratios rose. */
struct growth {
    const struct ratio *ratio; /* The one with most credit. */
    double credit;
    double work;         /* With that of the growths that it has absorbed; 0 if it was absorbed. */
    GPtrArray *absorbed; /* The greatest first. */
};

/* Why a function is blamed for a growth. */
enum reason {
    REASON_ITSELF,
    REASON_CHANGED_CALLER,
    REASON_CHANGED_CALLEE,
    REASON_CHANGED_NEARBY,
    REASON_NEW_TARGET, /* Of an indirect call. */
    REASON_TOOK_OVER   /* The work of its caller. */
};

struct suspect {
    uint32_t function;
    enum reason reason;
    const struct growth *growth;
    double share;
    GArray *alternatives; /* Of uint32_t: other functions that may have caused the growth. */
};

struct analysis {
    const struct recording *runs[N_RUNS];
    struct changes changes;
    struct graph graph;
    GArray *ratios;
    double extra;

    enum answer answer;
    const struct ratio *input; /* The one that shows how much the input grew; NULL if it did not. */
    GPtrArray *growths;
    GArray *suspects; /* The likeliest first. */
};

/* Growth of the whole run by no more than `threshold`, a fraction, is nothing. */
struct analysis *analyse(const struct recording *good, const struct recording *bad,
                         const struct locations *locations, double threshold);
void analysis_free(struct analysis *analysis);
typedef struct analysis Analysis;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

/* The change's weight, for a function that the bad run executed; else 0. */
double analysis_change(const struct analysis *analysis, uint32_t function);
/* A ratio elsewhere that rose with the same counts, as if through a queue or a cache; or NULL. */
const struct ratio *analysis_in_step(const struct analysis *analysis, const struct ratio *ratio);
