#include "graph.h"

static guint node_hash(const void *key)
{
    const struct node *node = key;
    return hash_add(hash_add(node->kind, node->function), (uint32_t)node->offset);
}

static gboolean node_equal(const void *a, const void *b)
{
    const struct node *left = a;
    const struct node *right = b;
    return left->kind == right->kind && left->function == right->function &&
           left->offset == right->offset;
}

static guint edge_hash(const void *key)
{
    const struct edge *edge = key;
    return hash_add(hash_add(0, (uintptr_t)edge->parent), (uintptr_t)edge->child);
}

static gboolean edge_equal(const void *a, const void *b)
{
    const struct edge *left = a;
    const struct edge *right = b;
    return left->parent == right->parent && left->child == right->child &&
           left->is_outermost == right->is_outermost;
}

static void node_free(void *data)
{
    struct node *node = data;
    g_ptr_array_unref(node->out);
    g_ptr_array_unref(node->in);
    g_free(node);
}

void graph_init(struct graph *graph, const struct locations *locations,
                const struct changes *changes)
{
    *graph = (struct graph){
        .locations = locations,
        .changes = changes,
        .nodes = g_ptr_array_new_with_free_func(node_free),
        .edges = g_ptr_array_new_with_free_func(g_free),
        .node_set = g_hash_table_new(node_hash, node_equal),
        .edge_set = g_hash_table_new(edge_hash, edge_equal),
        .lines = {pair_table_new(g_free), pair_table_new(g_free)},
    };
}

void graph_clear(struct graph *graph)
{
    g_hash_table_unref(graph->node_set);
    g_hash_table_unref(graph->edge_set);
    g_ptr_array_unref(graph->nodes);
    g_ptr_array_unref(graph->edges);
    g_hash_table_unref(graph->lines[GOOD]);
    g_hash_table_unref(graph->lines[BAD]);
}

struct node *graph_node(struct graph *graph, enum node_kind kind, uint32_t function, int32_t offset)
{
    struct node key = {kind, function, offset};
    struct node *node = g_hash_table_lookup(graph->node_set, &key);
    if (node)
        return node;
    key.out = g_ptr_array_new();
    key.in = g_ptr_array_new();
    node = g_memdup2(&key, sizeof key);
    g_hash_table_add(graph->node_set, node);
    g_ptr_array_add(graph->nodes, node);
    return node;
}

struct node *graph_find_function(const struct graph *graph, uint32_t function)
{
    return g_hash_table_lookup(graph->node_set, &(struct node){NODE_FUNCTION, function});
}

struct edge *graph_edge(struct graph *graph, struct node *parent, struct node *child,
                        bool is_outermost)
{
    struct edge key = {parent, child, is_outermost};
    struct edge *edge = g_hash_table_lookup(graph->edge_set, &key);
    if (edge)
        return edge;
    edge = g_memdup2(&key, sizeof key);
    g_hash_table_add(graph->edge_set, edge);
    g_ptr_array_add(graph->edges, edge);
    g_ptr_array_add(parent->out, edge);
    g_ptr_array_add(child->in, edge);
    return edge;
}

void edge_offer_origin(struct edge *edge, struct origin origin, double cost)
{
    if (origin.function && (!edge->origin.function || cost > edge->origin_cost)) {
        edge->origin = origin;
        edge->origin_cost = cost;
    }
}

double node_entries(const struct node *node, enum run run)
{
    double entries = 0;
    FOR_POINTERS (const struct edge, edge, node->in)
        entries += edge->runs[run].count;
    return entries;
}

const struct edge *node_heaviest_edge(const struct node *node)
{
    const struct edge *heaviest = NULL;
    FOR_POINTERS (const struct edge, edge, node->out) {
        if (!edge->is_outermost && edge->origin.function &&
            (!heaviest || edge_extra(edge) > edge_extra(heaviest)))
            heaviest = edge;
    }
    return heaviest;
}
