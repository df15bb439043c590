/* The ratios between the graph's counts, each with the extra cost that its change accounts for. */
#pragma once

#include "graph.h"

/* "Per parent" is per call of a function, or per iteration of a loop. */
enum ratio_kind {
    RATIO_CALLS,           /* Calls of the child per parent. */
    RATIO_ENTRIES,         /* Entries of a loop per parent. */
    RATIO_SELF,            /* The parent's own instructions, likewise. */
    RATIO_ITERATIONS,      /* Of a loop, per entry. */
    RATIO_LIBRARY,         /* The cost per call of a library function. */
    RATIO_DEPTH,           /* The activations of a function per outermost call. */
    RATIO_OUTERMOST_CALLS, /* Calls of the child per outermost call of the parent. */
    N_RATIO_KINDS
};

struct ratio {
    enum ratio_kind kind;
    const struct node *parent; /* For iterations and depth, the same as the child. */
    const struct node *child;
    const struct edge *edge; /* The one whose origin is the ratio's place. */
    double events[N_RUNS];
    double references[N_RUNS]; /* Never 0. */
    double cost[N_RUNS];
    double credit; /* Negative if the ratio fell. */
    double rise;   /* Infinite if the good run had no event. */
};

/* A new array of struct ratio. */
GArray *ratios_measure(const struct graph *graph);

static inline double ratio_mean(const struct ratio *ratio, enum run run)
{
    return ratio->events[run] / ratio->references[run];
}

static inline uint32_t ratio_function(const struct ratio *ratio)
{
    return ratio->parent->function;
}
