#include "ratios.h"

#include <math.h>

/* A cost is a product of ratios, so its change is shared among them by their logarithms. This is
 * the logarithmic mean Divisia index. */
static double credit_of(const struct ratio *ratio)
{
    const double *cost = ratio->cost;
    double growth = ratio->references[BAD] / ratio->references[GOOD];
    if (ratio->events[GOOD] <= 0 || cost[GOOD] <= 0)
        return cost[BAD] * fmin(1, 1 / growth);
    if (ratio->events[BAD] <= 0 || cost[BAD] <= 0)
        return -cost[GOOD] * fmin(1, growth);
    double extra = cost[BAD] - cost[GOOD];
    if (extra == 0)
        return 0;
    double credit = extra * log(ratio->rise) / log(cost[BAD] / cost[GOOD]);
    return fmax(fmin(0, extra), fmin(fmax(0, extra), credit));
}

/* False if a run has no reference, so that there is no ratio. */
static bool complete(struct ratio *ratio)
{
    if (ratio->references[GOOD] <= 0 || ratio->references[BAD] <= 0)
        return false;
    ratio->rise =
        ratio->events[GOOD] > 0 ? ratio_mean(ratio, BAD) / ratio_mean(ratio, GOOD) : INFINITY;
    ratio->credit = credit_of(ratio);
    return ratio->credit <= 0 || (ratio->edge && ratio->edge->origin.function);
}

static void add_ratio(GArray *ratios, struct ratio ratio)
{
    if (complete(&ratio))
        g_array_append_val(ratios, ratio);
}

static struct ratio of_edge(const struct edge *edge, enum ratio_kind kind, const double *references)
{
    struct ratio ratio = {kind, edge->parent, edge->child, edge};
    for (enum run run = GOOD; run < N_RUNS; run++) {
        ratio.events[run] = edge->runs[run].count;
        ratio.references[run] = references[run];
        ratio.cost[run] = edge->runs[run].cost;
    }
    return ratio;
}

static void measure_edge(GArray *ratios, const struct edge *edge)
{
    enum ratio_kind kind = edge->child->kind == NODE_SELF ? RATIO_SELF
                           : node_is_loop(edge->child)    ? RATIO_ENTRIES
                                                          : RATIO_CALLS;
    struct ratio ratio = of_edge(edge, kind, edge->parent->count);
    add_ratio(ratios, ratio);
    if (edge->child->kind != NODE_LIBRARY)
        return;
    ratio.kind = RATIO_LIBRARY;
    for (enum run run = GOOD; run < N_RUNS; run++) {
        ratio.references[run] = ratio.events[run];
        ratio.events[run] = ratio.cost[run];
    }
    add_ratio(ratios, ratio);
}

static void measure_loop(GArray *ratios, const struct node *loop)
{
    struct ratio ratio = {RATIO_ITERATIONS, loop, loop,
                          .events = {loop->count[GOOD], loop->count[BAD]}};
    FOR_POINTERS (const struct edge, edge, loop->in) {
        for (enum run run = GOOD; run < N_RUNS; run++) {
            ratio.references[run] += edge->runs[run].count;
            ratio.cost[run] += edge->runs[run].cost;
        }
        if (!ratio.edge || edge->runs[BAD].cost > ratio.edge->runs[BAD].cost)
            ratio.edge = edge;
    }
    add_ratio(ratios, ratio);
}

/* Recursion may only follow from a call that the outermost activation makes more often. That call
 * then takes the place of the depth, if it earns half of the credit. */
static void measure_recursion(GArray *ratios, const struct node *function)
{
    struct ratio depth = {RATIO_DEPTH, function, function, node_heaviest_edge(function)};
    for (enum run run = GOOD; run < N_RUNS; run++) {
        depth.events[run] = function->outermost_calls[run] + function->nested_calls[run];
        depth.references[run] = function->outermost_calls[run];
        depth.cost[run] = function->inclusive_cost[run];
    }
    if (!complete(&depth))
        return;
    struct ratio best = {0};
    FOR_POINTERS (const struct edge, edge, function->out) {
        struct ratio calls = of_edge(edge, RATIO_OUTERMOST_CALLS, function->outermost_calls);
        if (edge->is_outermost && complete(&calls) && calls.credit > best.credit)
            best = calls;
    }
    bool replaces = depth.credit > 0 && best.credit >= depth.credit / 2;
    best.credit = fmax(best.credit, depth.credit);
    g_array_append_vals(ratios, replaces ? &best : &depth, 1);
}

GArray *ratios_measure(const struct graph *graph)
{
    GArray *ratios = array_of(struct ratio);
    FOR_POINTERS (const struct edge, edge, graph->edges) {
        if (!edge->is_outermost)
            measure_edge(ratios, edge);
    }
    FOR_POINTERS (const struct node, node, graph->nodes) {
        if (node->kind == NODE_LOOP)
            measure_loop(ratios, node);
        else if (node->nested_calls[BAD] > 0)
            measure_recursion(ratios, node);
    }
    return ratios;
}
