#include "ranking.h"

#include <math.h>

#include "detectors/relational/shares.h"

/* Trees deepen and caches overflow as input grows, so relations may rise by this power of its
 * growth and still be put down to it. */
#define INPUT_ALLOWANCE 0.5
/* Causes have to explain this part of all the work, and not just of what is extra. */
#define MIN_WORK 0.05
/* A driver that one call ran this often looks more like a request than like a phase. */
#define MIN_ROUNDS 5

/* What one context adds to the verdict on the input. */
struct vote {
    uint32_t context;
    double input;
    double work;
};

struct ranking {
    struct diagnosis *diagnosis;
    const struct comparison *comparison;
    GHashTable *causes; /* By relation_identity. */
    GArray *votes;
    double total;    /* All the work of the bad run, */
    double extra;    /* what it did beyond the good one, */
    double input;    /* the part of that which more input explains, */
    double untested; /* and the part behind relations that had too few references. */
    double most_untested;
};

static void credit_cause(struct ranking *ranking, const struct walk *walk, guint step, double work)
{
    uint64_t identity = relation_identity(ranking->comparison, walk_step(walk, step));
    struct cause *cause = g_hash_table_lookup(ranking->causes, &identity);
    if (!cause) {
        cause = cause_new();
        g_hash_table_insert(ranking->causes, g_memdup2(&identity, sizeof identity), cause);
        g_ptr_array_add(ranking->diagnosis->causes, cause);
    }
    cause_credit(cause, walk, step, work);
}

/* ---- One walk -------------------------------------------------------------------------------- */

/* If the good run hardly ever took a step, the size of its rise is an accident of that count. */
static bool is_measured(const struct comparison *comparison, const struct relation *step)
{
    return comparison_calls(comparison, GOOD, step->event) >= MIN_REFERENCES;
}

/* Steps whose rise was measured share what undoing them would save, by their effects. The others
 * get only what is left, or the rarest path under a loop would outrank the loop. */
static void share_surplus(struct ranking *ranking, const struct walk *walk, double work, double net)
{
    const struct comparison *comparison = ranking->comparison;
    double rises[2] = {0}; /* Unmeasured, and measured. */
    for (guint i = 0; i < walk->steps->len; i++) {
        if (relation_rose(comparison, walk_step(walk, i)))
            rises[is_measured(comparison, walk_step(walk, i))] += walk_step(walk, i)->effect;
    }
    double saved[2];
    saved[true] = -expm1(-fmin(net, rises[true]));
    saved[false] = -expm1(-fmin(net, rises[true] + rises[false])) - saved[true];

    for (guint i = 0; i < walk->steps->len; i++) {
        const struct relation *step = walk_step(walk, i);
        bool measured = is_measured(comparison, step);
        if (relation_rose(comparison, step))
            credit_cause(ranking, walk, i, work * saved[measured] * step->effect / rises[measured]);
    }
}

static void note_untested(struct ranking *ranking, const struct relation *step, double work)
{
    work *= -expm1(-step->effect);
    ranking->untested += work;
    if (work > ranking->most_untested) {
        ranking->most_untested = work;
        ranking->diagnosis->untested = *step;
    }
}

/* Whether a driver is in fact a request or a round that the run did too few of. */
static bool is_scarce(const struct comparison *comparison, uint32_t driver)
{
    uint32_t parent = comparison_at(comparison, BAD, driver)->parent;
    return parent != CONTEXT_ROOT &&
           comparison_calls(comparison, BAD, driver) >=
               MIN_ROUNDS * fmax(comparison_calls(comparison, BAD, parent), 1);
}

/* Notes the greatest rise that lacked only references. */
static void find_untested(struct ranking *ranking, const struct walk *walk, double work, double net)
{
    const struct comparison *comparison = ranking->comparison;
    struct relation best = relation_nest(comparison, walk->entry);
    if (!is_scarce(comparison, best.reference))
        best.effect = 0;
    for (guint i = 0; net >= comparison->min_effect && i < walk->steps->len; i++) {
        const struct relation *step = walk_step(walk, i);
        if (step->z == 0 && step->effect > best.effect)
            best = *step;
    }
    /* Few references are also noisy ones, so only a doubling is worth a word. */
    if (best.effect >= M_LN2)
        note_untested(ranking, &best, work);
}

static void weigh_walk(struct ranking *ranking, const struct walk *walk, double cost)
{
    const struct comparison *comparison = ranking->comparison;
    double work = cost * comparison_calls(comparison, BAD, walk->symptom);
    double net = comparison_growth(comparison, walk->symptom) - walk->input;
    /* Less input is no excuse: the extra work is what the same input would not have needed. */
    double extra = work * fmax(-expm1(-(net + fmax(walk->input, 0))), 0);
    ranking->extra += extra;
    g_array_append_vals(ranking->votes, &(struct vote){walk->symptom, walk->input, extra}, 1);

    /* Steps may cancel out, as when batches become smaller and more frequent. */
    if (net >= fmax(comparison->min_effect, INPUT_ALLOWANCE * walk->input)) {
        share_surplus(ranking, walk, work, net);
        ranking->input += work * exp(-net) * fmax(-expm1(-walk->input), 0);
    } else if (walk->input >= comparison->min_effect) {
        ranking->input += extra;
    }
    find_untested(ranking, walk, work, net);
}

/* ---- The verdict ----------------------------------------------------------------------------- */

static void keep_great_causes(const struct ranking *ranking)
{
    GPtrArray *causes = ranking->diagnosis->causes;
    causes_arrange(causes, ranking->comparison);

    guint kept = 0;
    double explained = 0;
    struct shares shares = {ranking->extra};
    for (; kept < causes->len; kept++) {
        struct cause *cause = causes->pdata[kept];
        if (!shares_take(&shares, cause->work, &cause->share))
            break;
        explained += cause->work;
    }
    /* A large share of next to nothing is no finding. */
    g_ptr_array_set_size(causes, explained >= MIN_WORK * ranking->total ? (gint)kept : 0);
}

static int compare_votes(const void *a, const void *b)
{
    double left = ((const struct vote *)a)->input;
    double right = ((const struct vote *)b)->input;
    return (left > right) - (left < right);
}

/* The context whose input has the median growth, by extra work; among equals, the busiest. */
static uint32_t typical_symptom(const struct ranking *ranking)
{
    g_array_sort(ranking->votes, compare_votes);
    const struct vote *votes = &g_array_index(ranking->votes, struct vote, 0);
    const struct vote *median = votes;
    for (double below = median->work;
         below < ranking->extra / 2 && median < votes + ranking->votes->len - 1;)
        below += (++median)->work;
    for (guint i = 0; i < ranking->votes->len; i++) {
        if (votes[i].input == median->input && votes[i].work > median->work)
            median = &votes[i];
    }
    return median->context;
}

static enum verdict give_verdict(const struct ranking *ranking)
{
    const struct diagnosis *diagnosis = ranking->diagnosis;
    const struct comparison *comparison = ranking->comparison;
    if (diagnosis->causes->len > 0)
        return VERDICT_ROOT_CAUSE;
    if (ranking->untested >= fmax(MIN_SHARE * ranking->total, ranking->extra / 3))
        return VERDICT_TOO_FEW;
    if (diagnosis->typical.input < comparison->min_effect ||
        ranking->input < MIN_SHARE * ranking->total)
        return VERDICT_UNCHANGED;

    double good = comparison_calls(comparison, GOOD, diagnosis->typical.entry);
    double bad = comparison_calls(comparison, BAD, diagnosis->typical.entry);
    if ((bad - good) / sqrt(bad + good) >= MIN_Z)
        return VERDICT_MORE_INPUT;
    return comparison_is_frequent(comparison, diagnosis->typical.entry) ? VERDICT_UNCHANGED
                                                                        : VERDICT_TOO_FEW;
}

static void walk_all(struct ranking *ranking, const double *costs)
{
    const struct comparison *comparison = ranking->comparison;
    struct walk walk = {0};
    for (uint32_t i = 1; i < tree_size(&comparison->trees[BAD]); i++) {
        const struct context *context = comparison_at(comparison, BAD, i);
        double cost = costs[context->routine];
        ranking->total += cost * (double)context->calls;
        /* Few calls say nothing, unless they are few among many of the parent's. */
        if (cost == 0 || context->calls == 0 ||
            (comparison_is_driver(comparison, i) &&
             comparison_is_driver(comparison, context->parent)))
            continue;
        walk_back(&walk, comparison, i);
        weigh_walk(ranking, &walk, cost);
    }
    walk_clear(&walk);
}

void rank_causes(struct diagnosis *diagnosis, const double *costs)
{
    g_autoptr(GHashTable) causes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GArray) votes = g_array_new(FALSE, FALSE, sizeof(struct vote));
    struct ranking ranking = {diagnosis, &diagnosis->comparison, causes, votes};
    diagnosis->causes = g_ptr_array_new_with_free_func(cause_free);
    diagnosis->verdict = VERDICT_TOO_FEW;

    walk_all(&ranking, costs);
    if (votes->len == 0)
        return;
    diagnosis->extra = ranking.extra;
    keep_great_causes(&ranking);
    walk_back(&diagnosis->typical, &diagnosis->comparison, typical_symptom(&ranking));
    diagnosis->input_share = ranking.extra > 0 ? fmin(ranking.input / ranking.extra, 1) : 0;
    diagnosis->verdict = give_verdict(&ranking);
}
