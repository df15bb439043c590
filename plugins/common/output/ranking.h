/* The first few of a detector's findings in some order, and what the others add up to. Its memory
 * does not grow with the findings that it is offered. */
#pragma once

#include "common/output/finding.h"

struct ranking_order {
    uint32_t rows;
    const char *field; /* Borrowed. If it is NULL, or an event lacks it, the finding's value. */
    bool ascending;
};

/* A finding without its details, history and `key`. */
struct ranked {
    struct pav_finding finding;
    struct pav_value rank;
    const struct pav_value *keys[PAV_MAX_KEYS];
    uint64_t arrival;
};

struct ranking {
    const struct pav_host *host;
    struct ranking_order order;
    struct ranked *first; /* The first to arrive, which stands for the rule and the window. */
    GSequence *kept;      /* Of struct ranked, in order. */
    struct ranked *other; /* The row for the keys that an aggregate had no room for, or NULL. */

    uint64_t count;
    uint64_t partial; /* Of all findings together; see row_partial. */
    bool tested;      /* The rule has a limit. */
    bool adds_up;     /* The values are totals, */
    bool has_shares;  /* and none is negative. */
    double total;
    double total_dropped; /* Of those that are not kept. */
};

struct ranking *ranking_new(const struct pav_host *host, struct ranking_order order,
                            const struct pav_finding *first);
/* Takes NULL. */
void ranking_free(struct ranking *ranking);
/* Whether a finding of the same detector belongs in it: an aggregate has one for each window. */
bool ranking_takes(const struct ranking *ranking, const struct pav_finding *finding);
void ranking_add(struct ranking *ranking, const struct pav_finding *finding);
/* What a finding adds to a total. */
double ranking_amount(const struct pav_finding *finding);
/* Whether one of its findings has a stack as a key. */
bool ranking_is_by_stack(const struct ranking *ranking, const struct pav_finding *finding);
