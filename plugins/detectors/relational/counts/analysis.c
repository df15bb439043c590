#include "analysis.h"

#include <math.h>

#include "detectors/relational/thresholds.h"
#include "suspects.h"

/* Counts are exact, so a much smaller rise than MIN_RISE is real. */
#define LEAST_RISE 1.001
#define MIN_INPUT_RISE 1.05
/* Parts of the extra work: what a growth needs at all, and to count against more input, */
#define MIN_CREDIT 0.02
#define MIN_COUNTED_CREDIT 0.05
/* and what those need together if the input grew by MIN_RISE. */
#define MIN_CREDIT_BESIDE_INPUT 0.25

/* What the ratios of one function add up to. */
struct account {
    const struct ratio *best;
    double risen;
    double net;
};

double analysis_change(const struct analysis *analysis, uint32_t function)
{
    const struct node *node = graph_find_function(&analysis->graph, function);
    return node && node->count[BAD] > 0 ? analysis->changes.functions[function].weight : 0;
}

static bool has_changed(const struct analysis *analysis, uint32_t function)
{
    return analysis_change(analysis, function) > 0;
}

/* ---- The input ------------------------------------------------------------------------------- */

/* With other code and the same arguments, the code is to blame. */
static bool may_have_more_input(const struct analysis *analysis)
{
    if (strcmp(analysis->runs[GOOD]->arguments, analysis->runs[BAD]->arguments) != 0)
        return true;
    for (uint32_t i = 0; i < analysis->changes.n_functions; i++) {
        if (has_changed(analysis, i))
            return false;
    }
    return true;
}

/* Input comes in through what is done only a few times, and then at length. */
static bool may_be_input(const struct analysis *analysis, const struct ratio *ratio)
{
    bool is_length = ratio->kind == RATIO_ITERATIONS || ratio->kind == RATIO_DEPTH ||
                     ratio->kind == RATIO_LIBRARY;
    /* Where loops cannot be seen, they show only as calls. */
    if (!analysis->runs[GOOD]->has_loops || !analysis->runs[BAD]->has_loops)
        is_length |= ratio->kind == RATIO_CALLS;
    return is_length && fmax(ratio->references[GOOD], ratio->references[BAD]) < MIN_REFERENCES &&
           ratio->credit > 0 && ratio->rise > MIN_INPUT_RISE && isfinite(ratio->rise) &&
           analysis_change(analysis, ratio_function(ratio)) < CHANGE_SLIGHT;
}

static int compare_rises(const void *a, const void *b)
{
    return COMPARE((*(const struct ratio *const *)a)->rise,
                   (*(const struct ratio *const *)b)->rise);
}

/* The median by credit. Those that agree with it must have held a good part of the good run. */
static const struct ratio *find_input(const struct analysis *analysis)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    double credit = 0;
    FOR_ELEMENTS (struct ratio, ratio, analysis->ratios) {
        if (may_be_input(analysis, ratio)) {
            g_ptr_array_add(candidates, ratio);
            credit += ratio->credit;
        }
    }
    g_ptr_array_sort(candidates, compare_rises);
    const struct ratio *median = NULL;
    double below = 0;
    for (guint i = 0; i < candidates->len && below < credit / 2; i++) {
        median = candidates->pdata[i];
        below += median->credit;
    }
    double held = 0;
    FOR_POINTERS (const struct ratio, ratio, candidates) {
        if (median && ratio->rise >= median->rise / 2 && ratio->rise <= median->rise * 2)
            held += ratio->cost[GOOD];
    }
    return held >= MIN_SHARE * analysis->runs[GOOD]->cost ? median : NULL;
}

static bool follows_input(const struct analysis *analysis, const struct ratio *ratio)
{
    if (!analysis->input || ratio->events[GOOD] == 0 ||
        analysis_change(analysis, ratio_function(ratio)) >= CHANGE_SLIGHT)
        return false;
    return ratio->events[BAD] <= MIN_RISE * analysis->input->rise * ratio->events[GOOD];
}

/* ---- Growths --------------------------------------------------------------------------------- */

static void growth_free(void *data)
{
    g_ptr_array_unref(((struct growth *)data)->absorbed);
    g_free(data);
}

/* One growth for each function: the ratios that rose by `min_rise`, net of those that fell. Returns
 * the credit of the greater ones. */
static double find_growths(struct analysis *analysis, double min_rise)
{
    g_autofree struct account *accounts = g_new0(struct account, analysis->changes.n_functions);
    FOR_ELEMENTS (const struct ratio, ratio, analysis->ratios) {
        if (follows_input(analysis, ratio))
            continue;
        struct account *account = &accounts[ratio_function(ratio)];
        account->net += ratio->credit;
        if (!(ratio->credit > 0 && ratio->rise >= min_rise))
            continue;
        account->risen += ratio->credit;
        if (!account->best || ratio->credit > account->best->credit)
            account->best = ratio;
    }

    double counted = 0;
    g_ptr_array_set_size(analysis->growths, 0);
    for (uint32_t i = 0; i < analysis->changes.n_functions; i++) {
        double credit = fmin(accounts[i].risen, accounts[i].net);
        if (!accounts[i].best || !(credit >= MIN_CREDIT * analysis->extra))
            continue;
        struct growth growth = {accounts[i].best, credit, credit, g_ptr_array_new()};
        g_ptr_array_add(analysis->growths, g_memdup2(&growth, sizeof growth));
        counted += credit >= MIN_COUNTED_CREDIT * analysis->extra ? credit : 0;
    }
    return counted;
}

static enum answer find_answer(struct analysis *analysis)
{
    if (may_have_more_input(analysis))
        analysis->input = find_input(analysis);
    /* Trees deepen and tables fill as input grows, so a ratio may rise with its square root. */
    double input = analysis->input ? analysis->input->rise : 1;
    double explained = find_growths(analysis, fmax(MIN_RISE, sqrt(input))) / analysis->extra;
    if (analysis->input && explained < (input > MIN_RISE ? MIN_CREDIT_BESIDE_INPUT : MIN_SHARE))
        return ANSWER_MORE_INPUT;
    if (!analysis->input && explained < MIN_CREDIT_BESIDE_INPUT)
        find_growths(analysis, LEAST_RISE);
    suspects_find(analysis);
    return analysis->suspects->len > 0 ? ANSWER_ROOT_CAUSE : ANSWER_UNEXPLAINED;
}

struct analysis *analyse(const struct recording *good, const struct recording *bad,
                         const struct locations *locations, double threshold)
{
    struct analysis *analysis = g_new(struct analysis, 1);
    *analysis = (struct analysis){
        .runs = {good, bad},
        .extra = bad->cost - good->cost,
        .growths = g_ptr_array_new_with_free_func(growth_free),
        .suspects = array_of(struct suspect),
    };
    changes_init(&analysis->changes, analysis->runs, locations);
    graph_init(&analysis->graph, locations, &analysis->changes);
    graph_build(&analysis->graph, analysis->runs);
    graph_match(&analysis->graph);
    analysis->ratios = ratios_measure(&analysis->graph);
    if (analysis->extra > threshold * good->cost)
        analysis->answer = find_answer(analysis);
    return analysis;
}

void analysis_free(struct analysis *analysis)
{
    FOR_ELEMENTS (struct suspect, suspect, analysis->suspects)
        g_array_unref(suspect->alternatives);
    g_array_unref(analysis->suspects);
    g_ptr_array_unref(analysis->growths);
    g_array_unref(analysis->ratios);
    graph_clear(&analysis->graph);
    changes_clear(&analysis->changes);
    g_free(analysis);
}

static bool has_same_events(const struct ratio *ratio, const struct ratio *other, enum run run)
{
    return fabs(other->events[run] - ratio->events[run]) <= IN_STEP_TOLERANCE * ratio->events[run];
}

const struct ratio *analysis_in_step(const struct analysis *analysis, const struct ratio *ratio)
{
    const struct ratio *best = NULL;
    FOR_ELEMENTS (const struct ratio, other, analysis->ratios) {
        double fewest =
            fmin(fmin(other->references[GOOD], other->references[BAD]), other->events[GOOD]);
        if ((other->kind == RATIO_ITERATIONS || other->kind == RATIO_CALLS) && other->rise >= 2 &&
            fewest >= MIN_REFERENCES && ratio_function(other) != ratio_function(ratio) &&
            has_same_events(ratio, other, GOOD) && has_same_events(ratio, other, BAD) &&
            other->credit > (best ? best->credit : 0))
            best = other;
    }
    return best;
}
