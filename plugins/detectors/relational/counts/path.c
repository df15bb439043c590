#include "path.h"

#define MAX_STEPS 12
/* The way ends where no edge carries this part of the extra work that it began with. */
#define MIN_FLOW 0.1

static const struct location *location_at(const struct analysis *analysis, uint32_t number)
{
    return locations_at(analysis->graph.locations, number);
}

static const char *name_of(const struct analysis *analysis, uint32_t function)
{
    return locations_name(analysis->graph.locations, function);
}

/* ---- The suspect's place --------------------------------------------------------------------- */

/* Of all the edges out of a function and its loops, the one whose cost grew most. */
static const struct edge *heaviest_edge_in(const struct graph *graph, uint32_t function)
{
    const struct edge *heaviest = NULL;
    FOR_POINTERS (const struct edge, edge, graph->edges) {
        if (edge->parent->function == function && !edge->is_outermost && edge->origin.function &&
            !node_is_loop(edge->child) && (!heaviest || edge_extra(edge) > edge_extra(heaviest)))
            heaviest = edge;
    }
    return heaviest;
}

/* How far it is from a location to the nearest edited line that ran; 0 if there is none. */
static int32_t distance_to_edit(const struct analysis *analysis, const struct location *location)
{
    const struct change *change = &analysis->changes.functions[location->function];
    int32_t nearest = INT32_MAX;
    for (int32_t offset = 1;
         change->text_was_edited && offset < (int32_t)change->alignment->edited->len; offset++) {
        if (changes_has_edited(&analysis->changes, location->function, offset) &&
            graph_line_count(&analysis->graph, BAD, location->function, offset) > 0 &&
            ABS(offset - location->offset) < ABS(nearest))
            nearest = offset - location->offset;
    }
    return nearest == INT32_MAX ? 0 : nearest;
}

struct suspect_place path_find_place(const struct analysis *analysis, const struct suspect *suspect)
{
    bool is_elsewhere = suspect->reason != REASON_ITSELF;
    const struct edge *edge = is_elsewhere ? heaviest_edge_in(&analysis->graph, suspect->function)
                                           : suspect->growth->ratio->edge;
    if (!edge)
        return (struct suspect_place){suspect->function};
    struct suspect_place place = {edge->origin.function->routine, edge->origin.location};
    if (is_elsewhere)
        place.shift = distance_to_edit(analysis, location_at(analysis, place.location));
    return place;
}

struct source_line path_line_of(const struct analysis *analysis, struct suspect_place place)
{
    struct source_line line = location_at(analysis, place.location)->line;
    line.number += place.shift;
    return line;
}

/* ---- Steps ----------------------------------------------------------------------------------- */

static void add_step(const struct analysis *analysis, GArray *steps, char *words,
                     struct suspect_place place)
{
    const struct location *location = location_at(analysis, place.location);
    struct step *step = steps_add(steps, words, path_line_of(analysis, place));
    for (int i = 0; i < STEP_LINES && step->place.number > 0; i++) {
        struct step_line *line = &step->lines[i];
        int32_t offset = location->offset + place.shift + i - STEP_MARGIN;
        for (enum run run = GOOD; run < N_RUNS; run++) {
            line->counts[run] = graph_line_count(&analysis->graph, run, location->function, offset);
            line->is_counted |= line->counts[run] > 0;
        }
        line->is_edited = changes_has_edited(&analysis->changes, location->function, offset);
    }
}

static void add_edge(const struct analysis *analysis, GArray *steps, const struct edge *edge)
{
    const char *parent = name_of(analysis, edge->parent->function);
    const char *child = name_of(analysis, edge->child->function);
    char *words = edge->child->kind == NODE_SELF
                      ? g_strdup_printf("%s does the work itself", parent)
                  : node_is_loop(edge->child) ? g_strdup_printf("%s loops", child)
                                              : g_strdup_printf("%s calls %s", parent, child);
    add_step(analysis, steps, words, (struct suspect_place){.location = edge->origin.location});
}

static int compare_extras(const void *a, const void *b)
{
    return COMPARE(edge_extra(*(const struct edge *const *)b),
                   edge_extra(*(const struct edge *const *)a));
}

/* A new array of the edges out of a node whose cost grew, those that grew most first. */
static GPtrArray *growing_edges(const struct node *node)
{
    GPtrArray *edges = g_ptr_array_new();
    FOR_POINTERS (struct edge, edge, node->out) {
        if (!edge->is_outermost && edge->origin.function && edge_extra(edge) > 0)
            g_ptr_array_add(edges, edge);
    }
    g_ptr_array_sort(edges, compare_extras);
    return edges;
}

/* Adds the calls on the shortest way between two nodes. */
static void add_way_down(const struct analysis *analysis, GArray *steps, struct node *from,
                         const struct node *to, double min_flow)
{
    g_autoptr(GHashTable) reached_by = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, from);
    FOR_POINTERS (const struct node, node, queue) {
        g_autoptr(GPtrArray) edges = growing_edges(node);
        FOR_POINTERS (struct edge, edge, edges) {
            if (edge_extra(edge) < min_flow || edge->child == from ||
                g_hash_table_contains(reached_by, edge->child))
                continue;
            g_hash_table_insert(reached_by, edge->child, edge);
            g_ptr_array_add(queue, edge->child);
        }
    }
    g_autoptr(GPtrArray) way = g_ptr_array_new();
    for (struct edge *edge = g_hash_table_lookup(reached_by, to); edge;
         edge = g_hash_table_lookup(reached_by, edge->parent))
        g_ptr_array_insert(way, 0, edge);
    FOR_POINTERS (const struct edge, edge, way) {
        if (!node_is_loop(edge->child) && steps->len < MAX_STEPS)
            add_edge(analysis, steps, edge);
    }
}

static const struct edge *next_edge(const struct node *node, GHashTable *visited, double min_flow)
{
    g_autoptr(GPtrArray) edges = growing_edges(node);
    FOR_POINTERS (const struct edge, edge, edges) {
        if (edge_extra(edge) >= min_flow && !g_hash_table_contains(visited, edge->child))
            return edge;
    }
    return NULL;
}

uint32_t path_add_steps(const struct analysis *analysis, const struct suspect *suspect,
                        GArray *steps)
{
    const struct edge *edge = suspect->growth->ratio->edge;
    double min_flow = MIN_FLOW * edge_extra(edge);
    if (suspect->reason >= REASON_CHANGED_CALLER && suspect->reason <= REASON_CHANGED_NEARBY)
        add_step(analysis, steps,
                 g_strdup_printf("%s has changed", name_of(analysis, suspect->function)),
                 path_find_place(analysis, suspect));
    if (suspect->reason == REASON_CHANGED_CALLER)
        add_way_down(analysis, steps, graph_find_function(&analysis->graph, suspect->function),
                     edge->parent, min_flow);

    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    guint first = steps->len;
    uint32_t symptom = edge->parent->function;
    for (; edge; edge = next_edge(edge->child, visited, min_flow)) {
        g_hash_table_add(visited, edge->parent);
        g_hash_table_add(visited, edge->child);
        bool is_self = edge->child->kind == NODE_SELF;
        symptom = (is_self ? edge->parent : edge->child)->function;
        /* The step before has led to that function or loop already. */
        if (steps->len == first || (!is_self && steps->len < first + MAX_STEPS))
            add_edge(analysis, steps, edge);
    }
    return symptom;
}
