#include "walk.h"

#include <math.h>

#include "detectors/relational/thresholds.h"

/* A maker counts if it supplied this part of the arguments, and that part then fell by so much. */
#define MAKER_MIN_PART 0.5
#define MAKER_MIN_FALL 0.2

/* The context that the walk has reached, measured against its parent. */
struct position {
    const struct comparison *comparison;
    const struct walk *walk;
    uint32_t context;
    uint32_t parent;
    const struct context *counts[N_RUNS];
    bool under_driver;
    double scale;  /* The growth that the parent accounts for, */
    double effect; /* the logarithm of the growth beyond that, */
    double excess; /* and the calls beyond it. */
};

static struct position position_at(const struct walk *walk, const struct comparison *comparison,
                                   uint32_t context)
{
    struct position at = {.comparison = comparison, .walk = walk, .context = context};
    for (enum run run = GOOD; run < N_RUNS; run++)
        at.counts[run] = comparison_at(comparison, run, context);
    at.parent = at.counts[BAD]->parent;
    at.under_driver = comparison_is_driver(comparison, at.parent);
    at.scale = at.under_driver ? comparison->pace : exp(comparison_growth(comparison, at.parent));
    at.effect = comparison_growth(comparison, context) - log(at.scale);
    at.excess = (double)at.counts[BAD]->calls - at.scale * (double)at.counts[GOOD]->calls;
    return at;
}

/* The part of the excess that has a link. */
static double linked_excess(const struct position *at, struct link link)
{
    return (double)context_count_link(at->counts[BAD], link) -
           at->scale * (double)context_count_link(at->counts[GOOD], link);
}

static double linked_part(const struct context *counts, struct link link)
{
    return (double)context_count_link(counts, link) / (double)MAX(counts->calls, 1);
}

/* What lies under a context of the walk is its consequence. Going there would lead in circles, as
 * from a cache's eviction to the insertion before it, and on to the miss. */
static bool is_consequence(const struct position *at, uint32_t context)
{
    const struct tree *tree = &at->comparison->trees[BAD];
    for (guint i = 0; i < at->walk->steps->len; i++) {
        if (tree_is_within(tree, context, walk_step(at->walk, i)->event))
            return true;
    }
    return tree_is_within(tree, context, at->context);
}

/* The extra calls have arguments that did not come from where they used to. */
static bool step_backward(const struct position *at, struct relation *step)
{
    if (at->effect < at->comparison->min_effect ||
        !comparison_is_frequent(at->comparison, at->context))
        return false;
    for (uint32_t i = 0; i < at->counts[GOOD]->n_links; i++) {
        struct link maker = at->counts[GOOD]->links[i];
        double part = linked_part(at->counts[GOOD], maker);
        if (maker.kind != LINK_MADE_BY || part < MAKER_MIN_PART ||
            part - linked_part(at->counts[BAD], maker) < MAKER_MIN_FALL ||
            at->excess - linked_excess(at, maker) < MAJORITY * at->excess)
            continue;
        *step = relation_backward(at->comparison, at->context, maker);
        if (!at->under_driver)
            step->effect = at->effect;
        return true;
    }
    return false;
}

static bool can_be_upstream(const struct position *at, uint32_t user)
{
    const struct tree *tree = &at->comparison->trees[BAD];
    return !tree_is_within(tree, at->context, user) && !is_consequence(at, user) &&
           !comparison_is_driver(at->comparison, user) &&
           (at->under_driver || !tree_is_within(tree, user, at->parent));
}

static bool user_explains(const struct position *at, struct link user, bool rose)
{
    double growth = comparison_growth(at->comparison, user.other) - log(at->scale);
    /* A consumer that keeps step with its producer is fed by it, however long either run was. */
    if (at->under_driver && linked_part(at->counts[BAD], user) >= MAJORITY &&
        fabs(growth - at->effect) < at->comparison->min_effect)
        return true;
    return rose && linked_excess(at, user) >= MAJORITY * at->excess && growth >= at->effect / 2;
}

/* The extra calls work on what another part of the program handled last, perhaps on another thread
 * or for another request. */
static bool step_through_key(const struct position *at, struct relation *step)
{
    struct relation nest = relation_nest(at->comparison, at->context);
    bool rose = at->under_driver ? at->effect >= at->comparison->min_effect
                                 : relation_rose(at->comparison, &nest);
    const struct link *best = NULL;
    for (uint32_t i = 0; i < at->counts[BAD]->n_links; i++) {
        const struct link *user = &at->counts[BAD]->links[i];
        if (user->kind == LINK_USED_BY && user_explains(at, *user, rose) &&
            can_be_upstream(at, user->other) &&
            (!best || linked_excess(at, *user) > linked_excess(at, *best)))
            best = user;
    }
    if (!best)
        return false;
    *step = relation_ratio(at->comparison, RELATION_KEY, at->context, best->other);
    step->slot = best->slot;
    return true;
}

/* No call encloses one round of a driver's loop, so only their order relates its calls. */
static bool step_in_sequence(const struct position *at, struct relation *step)
{
    const struct link *before = context_commonest_link(at->counts[GOOD], LINK_AFTER);
    if (!before || context_count_link(at->counts[BAD], *before) < MIN_REFERENCES)
        before = context_commonest_link(at->counts[BAD], LINK_AFTER);
    /* An earlier phase of the program comes before it only once. */
    if (!at->under_driver || !before || is_consequence(at, before->other) ||
        context_count_link(at->counts[BAD], *before) < MIN_REFERENCES)
        return false;
    *step = relation_ratio(at->comparison, RELATION_SEQUENCE, at->context, before->other);
    return relation_rose(at->comparison, step);
}

static void take_steps(struct walk *walk, const struct comparison *comparison, bool follow_keys)
{
    g_array_set_size(walk->steps, 0);
    walk->entry = walk->symptom;
    for (;;) {
        struct position at = position_at(walk, comparison, walk->entry);
        struct relation step;
        walk->input = comparison_growth(comparison, at.context);
        if (!step_backward(&at, &step) && !(follow_keys && step_through_key(&at, &step)) &&
            !step_in_sequence(&at, &step)) {
            if (at.under_driver)
                return;
            step = relation_nest(comparison, at.context);
        }
        g_array_append_val(walk->steps, step);
        if (step.kind == RELATION_BACKWARD && at.under_driver) {
            walk->input -= step.effect;
            return;
        }
        walk->entry = step.kind == RELATION_BACKWARD ? at.parent : step.reference;
    }
}

/* A producer that is handed memory which its consumer has freed seems to be fed by the consumer.
 * Such a walk finds no cause, and ends at "input" that comes from where it has been. */
static bool went_in_a_circle(const struct walk *walk, const struct comparison *comparison)
{
    for (guint i = 0; i < walk->steps->len; i++) {
        if (relation_rose(comparison, walk_step(walk, i)))
            return false;
    }
    struct position end = position_at(walk, comparison, walk->entry);
    const struct link *user = context_commonest_link(end.counts[BAD], LINK_USED_BY);
    return user && is_consequence(&end, user->other) &&
           !tree_is_within(&comparison->trees[BAD], user->other, walk->entry);
}

void walk_back(struct walk *walk, const struct comparison *comparison, uint32_t symptom)
{
    if (!walk->steps)
        walk->steps = g_array_new(FALSE, FALSE, sizeof(struct relation));
    walk->symptom = symptom;
    take_steps(walk, comparison, true);
    if (went_in_a_circle(walk, comparison))
        take_steps(walk, comparison, false);
}

void walk_clear(struct walk *walk)
{
    g_clear_pointer(&walk->steps, g_array_unref);
}
