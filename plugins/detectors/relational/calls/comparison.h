/* Two runs laid over each other, so that a context has the same number in both, and the relations
 * that can be measured between contexts. */
#pragma once

#include "census.h"

struct comparison {
    struct tree trees[N_RUNS];
    uint32_t n_routines;
    /* How long the bad run was against the good one, but at most 1: growth beyond that is input. */
    double pace;
    bool lossy;
    double min_effect; /* The least logarithm of a rise that counts; loss raises it. */
};

/* `hidden` is as for tree_merge. */
void comparison_init(struct comparison *comparison, const struct census *good,
                     const struct census *bad, uint32_t n_routines, const bool *hidden);
void comparison_clear(struct comparison *comparison);

static inline const struct context *comparison_at(const struct comparison *comparison, enum run run,
                                                  uint32_t context)
{
    return tree_at(&comparison->trees[run], context);
}

static inline double comparison_calls(const struct comparison *comparison, enum run run,
                                      uint32_t context)
{
    return (double)comparison_at(comparison, run, context)->calls;
}

/* The logarithm of bad over good, kept finite for counts of zero. */
double growth_of(double good, double bad);
double comparison_growth(const struct comparison *comparison, uint32_t context);
/* Whether both runs called it often enough for it to be a reference. */
bool comparison_is_frequent(const struct comparison *comparison, uint32_t context);
/* Whether neither did: main, a worker's loop, a phase. What a driver calls is the input. */
bool comparison_is_driver(const struct comparison *comparison, uint32_t context);

enum relation_kind {
    RELATION_NEST,     /* Calls of the event within one call of the reference. */
    RELATION_SEQUENCE, /* Calls of the event for each call of the sibling that it follows. */
    RELATION_KEY,      /* Calls of the event for each call that handed it a key. */
    RELATION_BACKWARD  /* The part of the event's arguments that a maker had returned. */
};

struct relation {
    enum relation_kind kind;
    uint32_t event;     /* A context. */
    uint32_t reference; /* A context or, looking backward, the maker's routine. */
    uint8_t slot;       /* Which of the event's keys it goes through, if any. */
    double effect;      /* The logarithm of the factor by which it multiplied the event's calls. */
    double z;
};

struct relation relation_nest(const struct comparison *comparison, uint32_t event);
/* By sequence or through a key. */
struct relation relation_ratio(const struct comparison *comparison, enum relation_kind kind,
                               uint32_t event, uint32_t reference);
struct relation relation_backward(const struct comparison *comparison, uint32_t event,
                                  struct link maker);
bool relation_rose(const struct comparison *comparison, const struct relation *relation);

/* A relation's mean in one run is `events` over `references`. */
struct fraction {
    double events;
    double references;
};

struct fraction relation_fraction(const struct comparison *comparison,
                                  const struct relation *relation, enum run run);
/* Equal for relations of one kind between the same functions, in any comparison of one run. */
uint64_t relation_identity(const struct comparison *comparison, const struct relation *relation);
