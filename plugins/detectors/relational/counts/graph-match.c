/* Where machine code differs, each run has brought its own loops. And a function may be in only one
 * run's graph, since it was split off its caller, or inlined with no debug information to say so.
 * Left apart, these would be ratios that rose from nothing. */
#include <math.h>

#include "graph.h"

/* Two loops may be this many lines apart, of which unlike counts use some up. */
#define MAX_DISTANCE 30
#define COUNT_PENALTY 3

struct candidate {
    struct node *good;
    struct node *bad;
    double distance;
};

/* Takes a part of one run's measure off an edge. */
static struct measure take_part(struct edge *edge, enum run run, double part)
{
    struct measure *measure = &edge->runs[run];
    struct measure taken = {part * measure->count, part * measure->cost,
                            part * measure->outer_cost};
    *measure = (struct measure){measure->count - taken.count, measure->cost - taken.cost,
                                measure->outer_cost - taken.outer_cost};
    return taken;
}

/* Returns the cost that has moved. */
static double move_measure(struct graph *graph, struct edge *from, enum run run, double part,
                           struct node *parent, struct node *child)
{
    struct measure moved = take_part(from, run, part);
    struct edge *to = graph_edge(graph, parent, child, false);
    to->runs[run].count += moved.count;
    to->runs[run].cost += moved.cost;
    to->runs[run].outer_cost += moved.outer_cost;
    to->is_indirect |= from->is_indirect;
    if (run == BAD)
        edge_offer_origin(to, from->origin, from->origin_cost);
    return moved.cost;
}

static void merge_loops(struct graph *graph, struct node *good, struct node *bad)
{
    bad->count[GOOD] += good->count[GOOD];
    good->count[GOOD] = 0;
    FOR_POINTERS (struct edge, edge, good->out)
        move_measure(graph, edge, GOOD, 1, bad, edge->child);
    FOR_POINTERS (struct edge, edge, good->in)
        move_measure(graph, edge, GOOD, 1, edge->parent, bad);
}

static bool is_only_in(const struct node *node, enum run run)
{
    return node->count[run] > 0 && node->count[!run] == 0;
}

/* ---- Loops of one function ------------------------------------------------------------------- */

static int compare_candidates(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)a)->distance,
                   ((const struct candidate *)b)->distance);
}

static double distance_between(const struct node *good, const struct node *bad)
{
    if (good->offset == bad->offset)
        return 0;
    return fabs((double)good->offset - bad->offset) +
           COUNT_PENALTY * sqrt(fabs(log((good->count[GOOD] + 1) / (bad->count[BAD] + 1))));
}

static void match_by_line(struct graph *graph)
{
    g_autoptr(GArray) candidates = array_of(struct candidate);
    FOR_POINTERS (struct node, good, graph->nodes) {
        for (int shift = -MAX_DISTANCE; good->kind == NODE_UNMATCHED_LOOP && shift <= MAX_DISTANCE;
             shift++) {
            struct node key = {NODE_LOOP, good->function, (int32_t)((int64_t)good->offset + shift)};
            struct node *bad = g_hash_table_lookup(graph->node_set, &key);
            if (bad && distance_between(good, bad) <= MAX_DISTANCE)
                g_array_append_vals(candidates,
                                    &(struct candidate){good, bad, distance_between(good, bad)}, 1);
        }
    }
    g_array_sort(candidates, compare_candidates);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    FOR_ELEMENTS (const struct candidate, candidate, candidates) {
        if (candidate->good->count[GOOD] > 0 && g_hash_table_add(taken, candidate->bad))
            merge_loops(graph, candidate->good, candidate->bad);
    }
}

/* ---- Functions that only one build has ------------------------------------------------------- */

/* The costliest loop directly under a node that only this run has. */
static struct node *find_lone_loop(const struct node *parent, enum run run)
{
    const struct edge *best = NULL;
    FOR_POINTERS (const struct edge, edge, parent->out) {
        if (node_is_loop(edge->child) && is_only_in(edge->child, run) &&
            edge->runs[run].count > 0 && (!best || edge->runs[run].cost > best->runs[run].cost))
            best = edge;
    }
    return best ? best->child : NULL;
}

/* Pairs the lone loops under two nodes, and then those within them. */
static void match_lone_loops(struct graph *graph, struct node *good_parent, struct node *bad_parent)
{
    for (;;) {
        struct node *good = find_lone_loop(good_parent, GOOD);
        struct node *bad = find_lone_loop(bad_parent, BAD);
        if (!good || !bad || good->function == bad->function)
            return;
        merge_loops(graph, good, bad);
        match_lone_loops(graph, bad, bad);
    }
}

/* What the caller did less of in `run`, for as many of its own calls as it had there. */
static double shortfall(const struct edge *edge, enum run run)
{
    const struct node *caller = edge->parent;
    return edge->runs[!run].count * caller->count[run] / caller->count[!run] -
           edge->runs[run].count;
}

/* Gives the caller whatever the other run did there, and this run did in the callee. */
static void lift(struct graph *graph, struct edge *call, enum run run, double part)
{
    struct node *caller = call->parent;
    struct node *callee = call->child;
    match_lone_loops(graph, run == GOOD ? callee : caller, run == GOOD ? caller : callee);
    FOR_POINTERS (struct edge, edge, callee->out) {
        const struct edge *direct =
            g_hash_table_lookup(graph->edge_set, &(struct edge){caller, edge->child});
        if (edge->is_outermost || edge->runs[run].count <= 0 || !direct ||
            shortfall(direct, run) <= 0)
            continue;
        double limit =
            edge->child->kind == NODE_SELF ? shortfall(direct, run) / edge->runs[run].count : 1;
        double cost = move_measure(graph, edge, run, fmin(part, limit), caller, edge->child);
        call->runs[run].cost = fmax(call->runs[run].cost - cost, 0);
        call->runs[run].outer_cost = fmin(call->runs[run].outer_cost, call->runs[run].cost);
    }
}

static void note_handover(struct edge *call)
{
    const struct node *caller = call->parent;
    double *cost = call->parent_cost;
    for (enum run run = GOOD; run < N_RUNS; run++) {
        FOR_POINTERS (const struct edge, edge, caller->out)
            cost[run] += edge->is_outermost ? 0 : edge->runs[run].cost;
    }
    double kept = (cost[BAD] - call->runs[BAD].cost) / caller->count[BAD];
    call->is_handover = kept < cost[GOOD] / caller->count[GOOD] / 2;
}

static void match_function(struct graph *graph, struct node *node, enum run run)
{
    const struct change *changes = graph->changes->functions;
    if (!is_only_in(node, run) || changes[node->function].exists[!run])
        return;
    double calls_left = node->count[run];
    FOR_POINTERS (struct edge, call, node->in) {
        const struct change *caller = &changes[call->parent->function];
        if (call->is_outermost || call->runs[run].count <= 0 || calls_left <= 0 ||
            call->parent->count[!run] == 0 || (caller->weight == 0 && !caller->is_unknown))
            continue;
        if (run == BAD)
            note_handover(call);
        lift(graph, call, run, fmin(call->runs[run].count / calls_left, 1));
        calls_left -= call->runs[run].count;
    }
}

void graph_match(struct graph *graph)
{
    match_by_line(graph);
    FOR_POINTERS (struct node, node, graph->nodes) {
        if (node->kind != NODE_FUNCTION)
            continue;
        match_function(graph, node, GOOD);
        match_function(graph, node, BAD);
    }
}
