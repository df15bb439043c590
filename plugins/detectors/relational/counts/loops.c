#include "loops.h"

/* Each level is a search of its own, and an interpreter's jumps can seem to nest without end. */
#define MAX_DEPTH 32
#define FLOW_NONE UINT32_MAX

struct vertex {
    uint32_t first_out; /* These start lists of flows. */
    uint32_t first_in;
    double inflow;

    /* For Tarjan's algorithm. */
    uint32_t order; /* From 1; 0 until it is visited. */
    uint32_t lowest;
    uint32_t next_out;
    bool is_open;
};

struct finder {
    const struct flow *flows;
    uint32_t *next_out; /* By flow. */
    uint32_t *next_in;
    struct vertex *vertices;
    uint32_t *innermost;
    GArray *loops;

    /* The current search is within this loop, and leaves out its header. */
    uint32_t region;
    uint32_t header;
    uint32_t n_visited;
    GArray *open;
    GArray *path;
};

static uint32_t top_of(const GArray *stack)
{
    return g_array_index(stack, uint32_t, stack->len - 1);
}

static bool is_entry(const struct finder *finder, uint32_t vertex)
{
    for (uint32_t flow = finder->vertices[vertex].first_in; flow != FLOW_NONE;
         flow = finder->next_in[flow]) {
        if (finder->innermost[finder->flows[flow].from] != finder->innermost[vertex])
            return true;
    }
    return vertex == 0;
}

static uint32_t choose_header(const struct finder *finder, const GArray *members)
{
    uint32_t header = UINT32_MAX;
    double best = -1;
    FOR_ELEMENTS (const uint32_t, member, members) {
        double inflow = is_entry(finder, *member) ? finder->vertices[*member].inflow : 0;
        if (inflow > best || (inflow == best && *member < header)) {
            best = inflow;
            header = *member;
        }
    }
    return header;
}

/* Takes a component off the open vertices. */
static void close_component(struct finder *finder, uint32_t root)
{
    guint start = finder->open->len;
    uint32_t *open = &g_array_index(finder->open, uint32_t, 0);
    do
        finder->vertices[open[--start]].is_open = false;
    while (open[start] != root);

    if (finder->open->len - start > 1) {
        struct loop loop = {finder->region, .members = array_of(uint32_t)};
        g_array_append_vals(loop.members, open + start, finder->open->len - start);
        FOR_ELEMENTS (const uint32_t, member, loop.members)
            finder->innermost[*member] = finder->loops->len;
        loop.header = choose_header(finder, loop.members);
        g_array_append_val(finder->loops, loop);
    }
    g_array_set_size(finder->open, start);
}

static void visit(struct finder *finder, uint32_t number)
{
    struct vertex *vertex = &finder->vertices[number];
    vertex->order = vertex->lowest = ++finder->n_visited;
    vertex->next_out = vertex->first_out;
    vertex->is_open = true;
    g_array_append_val(finder->open, number);
    g_array_append_val(finder->path, number);
}

static bool is_unvisited(const struct finder *finder, uint32_t vertex)
{
    return finder->innermost[vertex] == finder->region && vertex != finder->header &&
           finder->vertices[vertex].order == 0;
}

static void search_from(struct finder *finder, uint32_t start)
{
    visit(finder, start);
    while (finder->path->len > 0) {
        uint32_t number = top_of(finder->path);
        struct vertex *vertex = &finder->vertices[number];
        if (vertex->next_out != FLOW_NONE) {
            uint32_t target = finder->flows[vertex->next_out].to;
            vertex->next_out = finder->next_out[vertex->next_out];
            if (is_unvisited(finder, target))
                visit(finder, target);
            else if (finder->vertices[target].is_open)
                vertex->lowest = MIN(vertex->lowest, finder->vertices[target].order);
            continue;
        }
        g_array_set_size(finder->path, finder->path->len - 1);
        if (vertex->lowest == vertex->order) {
            close_component(finder, number);
        } else {
            struct vertex *caller = &finder->vertices[top_of(finder->path)];
            caller->lowest = MIN(caller->lowest, vertex->lowest);
        }
    }
}

static void search_within(struct finder *finder, uint32_t region)
{
    struct loop loop = g_array_index(finder->loops, struct loop, region);
    unsigned depth = 0;
    for (uint32_t outer = region; outer != LOOP_NONE; depth++)
        outer = g_array_index(finder->loops, struct loop, outer).parent;
    if (depth == MAX_DEPTH)
        return;
    finder->region = region;
    finder->header = loop.header;
    FOR_ELEMENTS (const uint32_t, member, loop.members)
        finder->vertices[*member].order = 0;
    FOR_ELEMENTS (const uint32_t, member, loop.members) {
        if (is_unvisited(finder, *member))
            search_from(finder, *member);
    }
}

static void loop_clear(void *loop)
{
    g_array_unref(((struct loop *)loop)->members);
}

GArray *loops_find(const GArray *flows, uint32_t n_instructions, uint32_t *innermost)
{
    g_autofree uint32_t *next_out = g_new(uint32_t, flows->len);
    g_autofree uint32_t *next_in = g_new(uint32_t, flows->len);
    g_autofree struct vertex *vertices = g_new(struct vertex, n_instructions);
    for (uint32_t i = 0; i < n_instructions; i++) {
        vertices[i] = (struct vertex){FLOW_NONE, FLOW_NONE};
        innermost[i] = LOOP_NONE;
    }
    FOR_ELEMENTS (const struct flow, flow, flows) {
        next_out[flow_index] = vertices[flow->from].first_out;
        next_in[flow_index] = vertices[flow->to].first_in;
        vertices[flow->from].first_out = vertices[flow->to].first_in = flow_index;
        vertices[flow->to].inflow += flow->count;
    }

    g_autoptr(GArray) open = array_of(uint32_t);
    g_autoptr(GArray) path = array_of(uint32_t);
    struct finder finder = {(const void *)flows->data,
                            next_out,
                            next_in,
                            vertices,
                            innermost,
                            array_of(struct loop),
                            LOOP_NONE,
                            UINT32_MAX,
                            0,
                            open,
                            path};
    g_array_set_clear_func(finder.loops, loop_clear);
    for (uint32_t i = 0; i < n_instructions; i++) {
        if (is_unvisited(&finder, i))
            search_from(&finder, i);
    }
    for (uint32_t i = 0; i < finder.loops->len; i++)
        search_within(&finder, i);
    return finder.loops;
}

bool loop_is_within(const GArray *loops, uint32_t loop, uint32_t outer)
{
    while (loop != LOOP_NONE && loop > outer)
        loop = g_array_index(loops, struct loop, loop).parent;
    return loop == outer;
}
