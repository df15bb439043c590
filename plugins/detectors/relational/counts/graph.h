/* Both runs as one graph of the source's functions and loops. Whether a function was inlined makes
 * no difference here. */
#pragma once

#include "changes.h"

enum node_kind {
    NODE_FUNCTION,
    NODE_LOOP,
    NODE_UNMATCHED_LOOP, /* The good run's, in machine code that the bad run has not. */
    NODE_LIBRARY,
    NODE_SELF /* The end of the edges that count their parent's own instructions. */
};

struct node {
    enum node_kind kind;
    uint32_t function;
    int32_t offset;       /* Of a loop, in the function's lines. */
    double count[N_RUNS]; /* Calls, or iterations. */
    /* These leave out inlined calls. */
    double outermost_calls[N_RUNS];
    double nested_calls[N_RUNS];
    double inclusive_cost[N_RUNS];
    GPtrArray *out; /* Edges. */
    GPtrArray *in;
};

/* An instruction of the bad run, and its place in the function that matters. */
struct origin {
    const struct machine_function *function; /* NULL if the bad run had none. */
    uint32_t instruction;
    uint32_t location;
};

struct measure {
    double count; /* Calls, entries of a loop, or instructions. */
    double cost;
    double outer_cost; /* Without the calls of what was on the stack already. */
};

struct edge {
    struct node *parent;
    struct node *child;
    /* It repeats the calls that only the outermost activation of a function made. */
    bool is_outermost;
    bool is_indirect;
    /* The child is new in the bad build, and has taken over most of what the parent did. */
    bool is_handover;
    double parent_cost[N_RUNS]; /* If so, with all that it calls. */
    struct measure runs[N_RUNS];
    struct origin origin; /* Where most of its extra cost arose, */
    double origin_cost;   /* and how much. */
};

struct graph {
    const struct locations *locations;
    const struct changes *changes;
    GPtrArray *nodes;
    GPtrArray *edges;
    GHashTable *node_set;
    GHashTable *edge_set;
    GHashTable *lines[N_RUNS]; /* How often a line ran, by function and the bad build's offset. */
};

void graph_init(struct graph *graph, const struct locations *locations,
                const struct changes *changes);
void graph_clear(struct graph *graph);

/* Each makes it if there is none. */
struct node *graph_node(struct graph *graph, enum node_kind kind, uint32_t function,
                        int32_t offset);
struct edge *graph_edge(struct graph *graph, struct node *parent, struct node *child,
                        bool is_outermost);
/* NULL if there is none. */
struct node *graph_find_function(const struct graph *graph, uint32_t function);

void edge_offer_origin(struct edge *edge, struct origin origin, double cost);

static inline double edge_extra(const struct edge *edge)
{
    return edge->runs[BAD].cost - edge->runs[GOOD].cost;
}

static inline bool node_is_loop(const struct node *node)
{
    return node->kind == NODE_LOOP || node->kind == NODE_UNMATCHED_LOOP;
}

/* How often a loop was entered. */
double node_entries(const struct node *node, enum run run);
/* The edge out of a node whose cost grew most; NULL if the bad run took none. */
const struct edge *node_heaviest_edge(const struct node *node);

static inline double graph_line_count(const struct graph *graph, enum run run, uint32_t function,
                                      int32_t offset)
{
    return sum_read(graph->lines[run], pair_key(function, offset));
}

/* graph-build.c: adds the functions that ran. */
void graph_build(struct graph *graph, const struct recording *const runs[N_RUNS]);
/* graph-match.c: joins what is one thing in the source, but has two shapes in the builds. */
void graph_match(struct graph *graph);
