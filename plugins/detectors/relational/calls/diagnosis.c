#include "diagnosis.h"

#include <math.h>

#include "detectors/relational/shares.h"
#include "ranking.h"

/* Short calls are hardly ever sampled, so each call is given this part of a sample: about 100 ns.
 */
#define PRIOR_SAMPLES 1e-4

/* A routine's counts, over all its contexts. */
struct usage {
    double calls;
    double calls_made;
    double samples;
};

static void add_usage(struct usage *usage, const struct tree *tree)
{
    for (uint32_t i = 0; i < tree_size(tree); i++) {
        const struct context *context = tree_at(tree, i);
        usage[context->routine].calls += (double)context->calls;
        usage[tree_at(tree, context->parent)->routine].calls_made += (double)context->calls;
        usage[context->routine].samples += (double)context->samples;
    }
}

static struct usage *usage_of(const struct tree *tree, uint32_t n_routines)
{
    struct usage *usage = g_new0(struct usage, n_routines);
    add_usage(usage, tree);
    return usage;
}

/* Marks the routines to see through: those that only one run probed, and drivers that only one run
 * went through, such as main when the other attached later. */
static bool *choose_hidden(const struct question *question)
{
    uint32_t count = routines_count(question->routines);
    g_autofree struct usage *good = usage_of(&question->runs[GOOD]->tree, count);
    g_autofree struct usage *bad = usage_of(&question->runs[BAD]->tree, count);
    bool *hidden = g_new0(bool, count);
    for (uint32_t i = 1; i < count; i++) {
        const struct routine *routine = routines_at(question->routines, i);
        double most = MAX(good[i].calls, bad[i].calls);
        bool one_sided = MIN(good[i].calls, bad[i].calls) == 0 && most > 0 && most < MIN_REFERENCES;
        hidden[i] =
            routine->probed[GOOD] != routine->probed[BAD] || (one_sided && i != question->symptom);
    }
    return hidden;
}

static uint32_t visible_caller(const struct tree *tree, uint32_t context, const bool *hidden)
{
    while (hidden[tree_at(tree, context)->routine])
        context = tree_at(tree, context)->parent;
    return tree_at(tree, context)->routine;
}

static void reveal_new_callees(bool *hidden, const struct question *question, uint32_t caller)
{
    const struct tree *tree = &question->runs[BAD]->tree;
    g_autofree bool *was_hidden = g_memdup2(hidden, routines_count(question->routines));
    for (uint32_t i = 1; i < tree_size(tree); i++) {
        uint32_t routine = tree_at(tree, i)->routine;
        if (!routines_at(question->routines, routine)->built[GOOD] &&
            visible_caller(tree, i, was_hidden) == caller)
            hidden[routine] = false;
    }
}

/* A symptom that one build has inlined is represented by its callers. */
static void weigh_callers(double *costs, const struct question *question, const bool *hidden)
{
    for (enum run run = GOOD; run < N_RUNS; run++) {
        const struct tree *tree = &question->runs[run]->tree;
        for (uint32_t i = 1; i < tree_size(tree); i++) {
            if (tree_at(tree, i)->routine == question->symptom)
                costs[visible_caller(tree, i, hidden)] = 1;
        }
    }
}

static void weigh_by_time(double *costs, const struct question *question,
                          const struct comparison *comparison)
{
    g_autofree struct usage *usage = usage_of(&comparison->trees[GOOD], comparison->n_routines);
    add_usage(usage, &comparison->trees[BAD]);
    if (question->timings)
        add_usage(usage, question->timings);

    for (uint32_t i = 1; i < comparison->n_routines; i++)
        costs[i] = usage[i].samples / fmax(usage[i].calls, 1) + PRIOR_SAMPLES;
}

/* Looks for time that counting calls cannot explain. */
static void find_slower(struct diagnosis *diagnosis)
{
    const struct comparison *comparison = &diagnosis->comparison;
    g_autofree struct usage *good = usage_of(&comparison->trees[GOOD], comparison->n_routines);
    g_autofree struct usage *bad = usage_of(&comparison->trees[BAD], comparison->n_routines);
    double greatest = 0;
    for (uint32_t i = 0; i < comparison->n_routines; i++)
        greatest += MIN_SHARE * bad[i].samples;

    diagnosis->slower.routine = ROUTINE_NONE;
    for (uint32_t i = 1; i < comparison->n_routines; i++) {
        if (good[i].calls == 0 || bad[i].calls == 0)
            continue;
        /* A loop that makes more calls also takes more time of its own. */
        double growth =
            fmax(bad[i].calls / good[i].calls,
                 (bad[i].calls + bad[i].calls_made) / (good[i].calls + good[i].calls_made));
        double expected = (good[i].samples + 1) * growth;
        double surplus = bad[i].samples - expected;
        /* The good run may have few samples by chance, so their variance is judged by both runs. */
        double variance =
            fmax(bad[i].samples + expected * growth, growth * (bad[i].samples + good[i].samples));
        if (surplus > greatest && bad[i].samples >= MIN_SLOWDOWN * expected &&
            surplus >= MIN_Z * sqrt(variance)) {
            greatest = surplus;
            struct slowdown *slower = &diagnosis->slower;
            *slower = (struct slowdown){i, .work = surplus};
            slower->samples[GOOD] = fmax(good[i].samples, 1) / good[i].calls;
            slower->samples[BAD] = bad[i].samples / bad[i].calls;
            slower->factor = slower->samples[BAD] / slower->samples[GOOD];
        }
    }
}

/* Of `caller` and the hidden routines whose time counts as its own, the one with most of it. */
static uint32_t find_busiest(const struct question *question, uint32_t caller, const bool *hidden)
{
    const struct tree *tree = &question->runs[BAD]->tree;
    g_autofree uint64_t *samples = g_new0(uint64_t, routines_count(question->routines));
    uint32_t busiest = caller;
    for (uint32_t i = 1; i < tree_size(tree); i++) {
        const struct context *context = tree_at(tree, i);
        if (visible_caller(tree, i, hidden) != caller)
            continue;
        samples[context->routine] += context->samples;
        if (samples[context->routine] > samples[busiest])
            busiest = context->routine;
    }
    return busiest;
}

/* Functions that are new in this build are seen only if `suspect` calls them. */
static struct diagnosis *examine(const struct question *question, uint32_t suspect)
{
    uint32_t count = routines_count(question->routines);
    g_autofree bool *hidden = choose_hidden(question);
    if (suspect != ROUTINE_NONE)
        reveal_new_callees(hidden, question, suspect);
    g_autofree double *costs = g_new0(double, count);
    struct diagnosis *diagnosis = g_new0(struct diagnosis, 1);
    comparison_init(&diagnosis->comparison, question->runs[GOOD], question->runs[BAD], count,
                    hidden);

    if (question->symptom == ROUTINE_NONE)
        weigh_by_time(costs, question, &diagnosis->comparison);
    else
        weigh_callers(costs, question, hidden);
    rank_causes(diagnosis, costs);
    find_slower(diagnosis);
    if (diagnosis->slower.routine != ROUTINE_NONE)
        diagnosis->slower.busiest = find_busiest(question, diagnosis->slower.routine, hidden);
    return diagnosis;
}

static bool blames_new_routine(const struct diagnosis *diagnosis, const struct routines *routines)
{
    if (diagnosis->verdict != VERDICT_ROOT_CAUSE)
        return false;
    uint32_t event = cause_relation(diagnosis->causes->pdata[0])->event;
    uint32_t routine = comparison_at(&diagnosis->comparison, BAD, event)->routine;
    return !routines_at(routines, routine)->built[GOOD];
}

struct diagnosis *diagnose(const struct question *question)
{
    g_autoptr(Diagnosis) shared = examine(question, ROUTINE_NONE);
    if (shared->verdict == VERDICT_ROOT_CAUSE || shared->slower.routine == ROUTINE_NONE)
        return g_steal_pointer(&shared);

    /* A function that only the new build has may just have stopped being inlined. It is new work
     * only if its caller, with it included, has become slower. */
    g_autoptr(Diagnosis) with_new = examine(question, shared->slower.routine);
    if (blames_new_routine(with_new, question->routines))
        return g_steal_pointer(&with_new);
    return g_steal_pointer(&shared);
}

void diagnosis_rank_slowdown(struct diagnosis *diagnosis, const struct question *question)
{
    struct slowdown *slower = &diagnosis->slower;
    GPtrArray *causes = diagnosis->causes;
    /* With a symptom, work is measured in its calls, which time cannot be weighed against. */
    bool has_symptom = question->symptom != ROUTINE_NONE;
    if (slower->routine == ROUTINE_NONE || (has_symptom && causes->len > 0))
        return;
    struct shares shares = {slower->work + (has_symptom ? 0 : diagnosis->extra)};
    double work = slower->work; /* 0 once it has had its turn. */
    guint kept = 0;
    for (;; kept++) {
        struct cause *cause = kept < causes->len ? causes->pdata[kept] : NULL;
        if (work > (cause ? cause->work : 0)) {
            slower->rank = shares_take(&shares, work, &slower->share) ? kept + 1 : 0;
            work = 0;
        }
        if (!cause || !shares_take(&shares, cause->work, &cause->share))
            break;
    }
    g_ptr_array_set_size(causes, (gint)kept);
    if (slower->rank > 0 && diagnosis->verdict != VERDICT_MORE_INPUT)
        diagnosis->verdict = VERDICT_ROOT_CAUSE;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    g_ptr_array_unref(diagnosis->causes);
    walk_clear(&diagnosis->typical);
    comparison_clear(&diagnosis->comparison);
    g_free(diagnosis);
}
