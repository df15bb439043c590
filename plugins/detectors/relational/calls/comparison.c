#include "comparison.h"

#include <math.h>

#include "detectors/relational/thresholds.h"

/* The logarithm of the factor by which a count may fall short through loss. */
static double shortfall(const struct census *census)
{
    return log1p((double)census->lost / (double)MAX(census->events, 1));
}

void comparison_init(struct comparison *comparison, const struct census *good,
                     const struct census *bad, uint32_t n_routines, const bool *hidden)
{
    struct tree *trees = comparison->trees;
    tree_init(&trees[GOOD]);
    tree_init(&trees[BAD]);
    tree_merge(&trees[GOOD], &good->tree, hidden);
    tree_extend(&trees[BAD], &trees[GOOD]);
    tree_merge(&trees[BAD], &bad->tree, hidden);
    tree_extend(&trees[GOOD], &trees[BAD]);

    double growth =
        growth_of((double)tree_total_calls(&trees[GOOD]), (double)tree_total_calls(&trees[BAD]));
    comparison->n_routines = n_routines;
    comparison->pace = fmin(exp(growth), 1);
    comparison->lossy = good->lost > 0 || bad->lost > 0;
    comparison->min_effect = log(MIN_RISE) + fmax(shortfall(good), shortfall(bad));
}

void comparison_clear(struct comparison *comparison)
{
    tree_clear(&comparison->trees[GOOD]);
    tree_clear(&comparison->trees[BAD]);
}

double growth_of(double good, double bad)
{
    return log((bad + 0.5) / (good + 0.5));
}

double comparison_growth(const struct comparison *comparison, uint32_t context)
{
    return growth_of(comparison_calls(comparison, GOOD, context),
                     comparison_calls(comparison, BAD, context));
}

bool comparison_is_frequent(const struct comparison *comparison, uint32_t context)
{
    return comparison_calls(comparison, GOOD, context) >= MIN_REFERENCES &&
           comparison_calls(comparison, BAD, context) >= MIN_REFERENCES;
}

bool comparison_is_driver(const struct comparison *comparison, uint32_t context)
{
    return comparison_calls(comparison, GOOD, context) < MIN_REFERENCES &&
           comparison_calls(comparison, BAD, context) < MIN_REFERENCES;
}

struct fraction relation_fraction(const struct comparison *comparison,
                                  const struct relation *relation, enum run run)
{
    const struct context *event = comparison_at(comparison, run, relation->event);
    if (relation->kind != RELATION_BACKWARD)
        return (struct fraction){(double)event->calls,
                                 comparison_calls(comparison, run, relation->reference)};
    struct link maker = {LINK_MADE_BY, relation->slot, relation->reference};
    return (struct fraction){(double)context_count_link(event, maker), (double)event->calls};
}

/* Welch's statistic for the calls within each call of the parent. */
static double nest_z(const struct comparison *comparison, const struct relation *relation)
{
    double means[N_RUNS];
    double error = 0;
    for (enum run run = GOOD; run < N_RUNS; run++) {
        const struct context *event = comparison_at(comparison, run, relation->event);
        double references = comparison_calls(comparison, run, relation->reference);
        means[run] = (double)event->calls / references;
        double variance = fmax(event->squares / references - means[run] * means[run], 0);
        /* Even a count that never varied might have, once. */
        error += (variance + 1 / references) / references;
    }
    return (means[BAD] - means[GOOD]) / sqrt(error);
}

struct relation relation_nest(const struct comparison *comparison, uint32_t event)
{
    uint32_t parent = comparison_at(comparison, BAD, event)->parent;
    struct relation relation = {.kind = RELATION_NEST, .event = event, .reference = parent};
    relation.effect = comparison_growth(comparison, event) - comparison_growth(comparison, parent);
    if (comparison_is_frequent(comparison, parent))
        relation.z = nest_z(comparison, &relation);
    return relation;
}

/* Tests the ratio of the relation's two counts, taking each of them as a Poisson count. */
static void test_ratio(const struct comparison *comparison, struct relation *relation)
{
    struct fraction good = relation_fraction(comparison, relation, GOOD);
    struct fraction bad = relation_fraction(comparison, relation, BAD);
    double error = 1 / (good.events + 0.5) + 1 / (good.references + 0.5) + 1 / (bad.events + 0.5) +
                   1 / (bad.references + 0.5);
    double effect = growth_of(good.events, bad.events) - growth_of(good.references, bad.references);
    /* The fewer of its arguments come from the maker, the more the event is called. */
    relation->effect = relation->kind == RELATION_BACKWARD ? -effect : effect;

    /* The logarithm of a count near zero is too uncertain to show anything, even 0 against 1,000;
     * the difference of the square roots is not. */
    double roots = (sqrt((bad.events + 0.5) / (bad.references + 0.5)) -
                    sqrt((good.events + 0.5) / (good.references + 0.5))) *
                   2 / sqrt(1 / (good.references + 0.5) + 1 / (bad.references + 0.5));
    if (MIN(good.events, bad.events) < 5)
        relation->z = copysign(roots, relation->effect);
    else
        relation->z = relation->effect / sqrt(error);
    if (MIN(good.references, bad.references) < MIN_REFERENCES)
        relation->z = 0;
}

struct relation relation_ratio(const struct comparison *comparison, enum relation_kind kind,
                               uint32_t event, uint32_t reference)
{
    struct relation relation = {.kind = kind, .event = event, .reference = reference};
    test_ratio(comparison, &relation);
    return relation;
}

struct relation relation_backward(const struct comparison *comparison, uint32_t event,
                                  struct link maker)
{
    struct relation relation = {RELATION_BACKWARD, event, maker.other, maker.slot};
    test_ratio(comparison, &relation);
    return relation;
}

bool relation_rose(const struct comparison *comparison, const struct relation *relation)
{
    return relation->effect >= comparison->min_effect && relation->z >= MIN_Z;
}

static uint32_t reference_routine(const struct comparison *comparison,
                                  const struct relation *relation)
{
    if (relation->kind == RELATION_BACKWARD)
        return relation->reference;
    return comparison_at(comparison, BAD, relation->reference)->routine;
}

uint64_t relation_identity(const struct comparison *comparison, const struct relation *relation)
{
    uint64_t event = comparison_at(comparison, BAD, relation->event)->routine;
    return (uint64_t)relation->kind << 62 | event << 31 | reference_routine(comparison, relation);
}
