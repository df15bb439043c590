#include "selection.h"

enum direction { CALLERS, CALLEES, N_DIRECTIONS };

/* Who calls whom, or takes whose address, as far as the code shows it. */
struct graph {
    uint32_t count;
    GArray **edges[N_DIRECTIONS]; /* For each routine, an array of uint32_t. */
    GArray **globals;             /* Likewise, of uint64_t addresses. */
};

/* Routines from the most to the least wanted. */
struct order {
    GArray *routines;
    bool *listed;
};

/* ---- The call graph -------------------------------------------------------------------------- */

static GArray **lists_new(uint32_t count, guint element_size)
{
    GArray **lists = g_new(GArray *, count);
    for (uint32_t i = 0; i < count; i++)
        lists[i] = g_array_new(FALSE, FALSE, element_size);
    return lists;
}

static void lists_free(GArray **lists, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        g_array_unref(lists[i]);
    g_free(lists);
}

static void graph_add_function(struct graph *graph, const struct executable *program,
                               const struct entry_point *entry)
{
    g_autoptr(GArray) sites = code_scan(program->binary, entry->function);
    for (guint i = 0; sites && i < sites->len; i++) {
        const struct site *site = &g_array_index(sites, struct site, i);
        uint32_t callee = executable_routine_at(program, site->target);
        if (callee == ROUTINE_NONE && site->kind == SITE_GLOBAL) {
            g_array_append_val(graph->globals[entry->routine], site->target);
        } else if (callee != ROUTINE_NONE && callee != entry->routine) {
            g_array_append_val(graph->edges[CALLEES][entry->routine], callee);
            g_array_append_val(graph->edges[CALLERS][callee], entry->routine);
        }
    }
}

static struct graph graph_read(const struct executable *program, uint32_t count)
{
    struct graph graph = {
        count,
        {lists_new(count, sizeof(uint32_t)), lists_new(count, sizeof(uint32_t))},
        lists_new(count, sizeof(uint64_t)),
    };
    for (guint i = 0; i < program->entries->len; i++)
        graph_add_function(&graph, program, executable_entry(program, i));
    return graph;
}

static void graph_clear(struct graph *graph)
{
    lists_free(graph->edges[CALLERS], graph->count);
    lists_free(graph->edges[CALLEES], graph->count);
    lists_free(graph->globals, graph->count);
}

/* ---- The order ------------------------------------------------------------------------------- */

static uint32_t order_at(const struct order *order, guint index)
{
    return g_array_index(order->routines, uint32_t, index);
}

static void order_add(struct order *order, uint32_t routine)
{
    if (routine == ROUTINE_NONE || order->listed[routine])
        return;
    order->listed[routine] = true;
    g_array_append_val(order->routines, routine);
}

/* Adds the neighbours of the routines before `end`. With G_MAXUINT, theirs too, and so on. */
static void order_add_neighbours(struct order *order, GArray *const *edges, guint end)
{
    for (guint i = 0; i < MIN(end, order->routines->len); i++) {
        const GArray *neighbours = edges[order_at(order, i)];
        for (guint j = 0; j < neighbours->len; j++)
            order_add(order, g_array_index(neighbours, uint32_t, j));
    }
}

/* A cause that is never on the symptom's stack reaches it through shared data. main is left out,
 * because it touches everything. */
static void order_add_sharers(struct order *order, const struct graph *graph, uint32_t main_routine)
{
    g_autoptr(GHashTable) shared = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < order->routines->len; i++) {
        const GArray *globals = graph->globals[order_at(order, i)];
        for (guint j = 0; order_at(order, i) != main_routine && j < globals->len; j++)
            g_hash_table_add(shared, &g_array_index(globals, uint64_t, j));
    }
    for (uint32_t routine = 0; routine < graph->count; routine++) {
        const GArray *globals = graph->globals[routine];
        for (guint j = 0; j < globals->len; j++) {
            if (g_hash_table_contains(shared, &g_array_index(globals, uint64_t, j)))
                order_add(order, routine);
        }
    }
}

static void order_by_nearness(struct order *order, const struct executable *program,
                              const struct routines *routines)
{
    struct graph graph = graph_read(program, routines_count(routines));
    uint32_t main_routine = routines_find(routines, "main");
    if (order->routines->len > 0) {
        order_add_neighbours(order, graph.edges[CALLERS], G_MAXUINT);
        order_add_neighbours(order, graph.edges[CALLEES], order->routines->len);
        order_add_sharers(order, &graph, main_routine);
        order_add_neighbours(order, graph.edges[CALLERS], G_MAXUINT);
    }
    order_add(order, main_routine);
    order_add_neighbours(order, graph.edges[CALLEES], G_MAXUINT);
    graph_clear(&graph);
}

/* ---- The choice ------------------------------------------------------------------------------ */

static bool is_candidate(const struct selection *selection, const struct routines *routines,
                         uint32_t number)
{
    const struct routine *routine = routines_at(routines, number);
    if (!routine->built[BAD] || routine->probed[BAD] || (selection->reuse && routine->built[GOOD]))
        return false;
    return number == selection->symptom ||
           ((!*selection->include || name_matches_any(selection->include, routine->name)) &&
            !name_matches_any(selection->exclude, routine->name));
}

uint32_t select_probes(const struct selection *selection, const struct executable *program,
                       struct routines *routines)
{
    uint32_t count = routines_count(routines);
    uint32_t chosen = 0;
    uint32_t candidates = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct routine *routine = routines_at(routines, i);
        routine->probed[BAD] = selection->reuse && routine->probed[GOOD] && routine->built[BAD];
        chosen += routine->probed[BAD];
        candidates += is_candidate(selection, routines, i);
    }

    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree bool *listed = g_new0(bool, count);
    struct order order = {wanted, listed};
    order_add(&order, selection->symptom);
    if (candidates > 0 && chosen + candidates > selection->budget)
        order_by_nearness(&order, program, routines);
    for (uint32_t i = 0; i < count; i++)
        order_add(&order, i);

    for (guint i = 0; i < wanted->len; i++) {
        uint32_t routine = order_at(&order, i);
        if ((chosen < selection->budget || routine == selection->symptom) &&
            is_candidate(selection, routines, routine)) {
            routines_at(routines, routine)->probed[BAD] = true;
            chosen++;
        }
    }
    return chosen;
}
