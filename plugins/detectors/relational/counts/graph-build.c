/* Adds a machine function to the graph. Twins are added together, so that a loop is the same loop
 * in both runs even if one of them never went round it. */
#include <math.h>

#include "graph.h"
#include "loops.h"

/* An instruction of either run. */
struct pooled {
    const struct instruction *runs[N_RUNS];
    uint32_t index; /* In the bad run. */
    uint32_t location;
    bool transfers;
    struct instance *instance;
    struct scope *scope;
};

/* The machine function itself, or a call that was inlined into it. */
struct instance {
    struct instance *caller;
    uint32_t depth;
    uint32_t function;
    int32_t call_offset;
    GPtrArray *callees;
    GHashTable *lines[N_RUNS]; /* The greatest count of an instruction, by offset. */
};

/* An instance or a loop, as they nest within each other. */
struct scope {
    struct scope *parent;
    struct instance *instance; /* Of a loop, the innermost that holds all of it. */
    bool is_loop;
    struct node *node;
    double entries[N_RUNS];
    double iterations[N_RUNS];
    double cost[N_RUNS];
    struct origin origin;
    double origin_cost;
};

struct builder {
    struct graph *graph;
    const struct machine_function *runs[N_RUNS]; /* Either may be NULL. */
    uint32_t *pooled_index[N_RUNS];
    GArray *pooled;
    GArray *flows; /* Of both runs, between pooled instructions. */
    GArray *loops;
    uint32_t *innermost;
    GPtrArray *instances;
    GPtrArray *scopes; /* First one for each loop, and then the root. */
    GHashTable *inlined_scopes;
};

static struct pooled *pooled_at(const struct builder *builder, uint32_t index)
{
    return &g_array_index(builder->pooled, struct pooled, index);
}

static const struct location *location_of(const struct builder *builder, uint32_t number)
{
    return locations_at(builder->graph->locations, number);
}

static double count_of(const struct pooled *pooled, enum run run)
{
    return pooled->runs[run] ? pooled->runs[run]->count : 0;
}

static struct origin origin_of(const struct builder *builder, const struct pooled *pooled,
                               uint32_t depth)
{
    return (struct origin){pooled->runs[BAD] ? builder->runs[BAD] : NULL, pooled->index,
                           locations_at_depth(builder->graph->locations, pooled->location, depth)};
}

/* ---- Instances ------------------------------------------------------------------------------- */

static struct instance *add_instance(struct builder *builder, struct instance *caller,
                                     uint32_t function, int32_t call_offset)
{
    struct instance *instance = g_new(struct instance, 1);
    *instance = (struct instance){caller,
                                  caller ? caller->depth + 1 : 0,
                                  function,
                                  call_offset,
                                  g_ptr_array_new(),
                                  {pair_table_new(g_free), pair_table_new(g_free)}};
    if (caller)
        g_ptr_array_add(caller->callees, instance);
    g_ptr_array_add(builder->instances, instance);
    return instance;
}

static void instance_free(void *data)
{
    struct instance *instance = data;
    g_ptr_array_unref(instance->callees);
    g_hash_table_unref(instance->lines[GOOD]);
    g_hash_table_unref(instance->lines[BAD]);
    g_free(instance);
}

static struct instance *instance_of(struct builder *builder, uint32_t number)
{
    const struct location *location = location_of(builder, number);
    if (location->caller == LOCATION_NONE)
        return builder->instances->pdata[0];
    struct instance *caller = instance_of(builder, location->caller);
    int32_t call_offset = location_of(builder, location->caller)->offset;
    FOR_POINTERS (struct instance, callee, caller->callees) {
        if (callee->function == location->function && callee->call_offset == call_offset)
            return callee;
    }
    return add_instance(builder, caller, location->function, call_offset);
}

static struct instance *common_caller(struct instance *left, struct instance *right)
{
    while (left != right) {
        if (left->depth >= right->depth)
            left = left->caller;
        else
            right = right->caller;
    }
    return left;
}

static void note_line(struct instance *instance, enum run run, int32_t offset, double count)
{
    double *greatest = sum_at(instance->lines[run], pair_key(0, offset));
    *greatest = fmax(*greatest, count);
}

static void add_lines(const struct builder *builder, const struct instance *instance, enum run run)
{
    GHashTableIter iterator;
    void *key, *count;
    g_hash_table_iter_init(&iterator, instance->lines[run]);
    while (g_hash_table_iter_next(&iterator, &key, &count)) {
        int32_t offset = (int32_t)GPOINTER_TO_SIZE(key);
        if (builder->runs[BAD] ||
            changes_move_line(builder->graph->changes, instance->function, &offset))
            *sum_at(builder->graph->lines[run], pair_key(instance->function, offset)) +=
                *(double *)count;
    }
}

/* ---- Pooling --------------------------------------------------------------------------------- */

static const struct instruction *instruction_or_none(const struct machine_function *function,
                                                     uint32_t index)
{
    return function && index < function->instructions->len ? instruction_at(function, index) : NULL;
}

static void pool_instructions(struct builder *builder)
{
    uint32_t next[N_RUNS] = {0};
    for (;;) {
        const struct instruction *good = instruction_or_none(builder->runs[GOOD], next[GOOD]);
        const struct instruction *bad = instruction_or_none(builder->runs[BAD], next[BAD]);
        if (!good && !bad)
            return;
        int order = good && bad ? COMPARE(good->ordinal, bad->ordinal) : (good ? -1 : 1);
        struct pooled pooled = {{order <= 0 ? good : NULL, order >= 0 ? bad : NULL}, next[BAD]};
        for (enum run run = GOOD; run < N_RUNS; run++) {
            if (!pooled.runs[run])
                continue;
            pooled.location = pooled.runs[run]->location;
            pooled.transfers |= pooled.runs[run]->flags & INSTRUCTION_TRANSFERS;
            builder->pooled_index[run][next[run]++] = builder->pooled->len;
        }
        pooled.instance = instance_of(builder, pooled.location);
        g_array_append_val(builder->pooled, pooled);
    }
}

static struct flow pool_flow(const struct builder *builder, enum run run, const struct flow *flow)
{
    return (struct flow){builder->pooled_index[run][flow->from],
                         builder->pooled_index[run][flow->to], flow->count};
}

/* ---- Scopes ---------------------------------------------------------------------------------- */

static struct scope *add_scope(struct builder *builder, struct scope contents)
{
    struct scope *scope = g_memdup2(&contents, sizeof contents);
    g_ptr_array_add(builder->scopes, scope);
    return scope;
}

static struct scope *scope_of_loop(const struct builder *builder, uint32_t loop)
{
    return builder->scopes->pdata[loop == LOOP_NONE ? builder->loops->len : loop];
}

/* The scope of an instance's code within a loop, or within the root. Optimisation moves a caller's
 * instructions into the loops of what it inlines, and those count as the loop's. */
static struct scope *scope_within(struct builder *builder, struct scope *outer,
                                  struct instance *instance)
{
    if (instance == outer->instance || common_caller(instance, outer->instance) != outer->instance)
        return outer;
    struct scope *parent = scope_within(builder, outer, instance->caller);
    if (!g_hash_table_contains(builder->inlined_scopes, parent))
        g_hash_table_insert(builder->inlined_scopes, parent, g_hash_table_new(NULL, NULL));
    GHashTable *children = g_hash_table_lookup(builder->inlined_scopes, parent);
    if (!g_hash_table_contains(children, instance)) {
        struct node *node = graph_node(builder->graph, NODE_FUNCTION, instance->function, 0);
        g_hash_table_insert(children, instance,
                            add_scope(builder, (struct scope){parent, instance, .node = node}));
    }
    return g_hash_table_lookup(children, instance);
}

/* The instance that all of a loop's jumps and calls lie in. */
static struct instance *find_owner(const struct builder *builder, const struct loop *loop)
{
    struct instance *owner = NULL;
    FOR_ELEMENTS (const uint32_t, member, loop->members) {
        const struct pooled *pooled = pooled_at(builder, *member);
        if (pooled->transfers)
            owner = owner ? common_caller(owner, pooled->instance) : pooled->instance;
    }
    return owner ? owner : pooled_at(builder, loop->header)->instance;
}

/* A loop's place is the first line on which it goes round or ends. `decides` marks the instructions
 * that do either. */
static uint32_t find_place(const struct builder *builder, const struct loop *loop,
                           const struct instance *owner, const bool *decides)
{
    const struct locations *locations = builder->graph->locations;
    uint32_t place = LOCATION_NONE;
    int best = 0;
    FOR_ELEMENTS (const uint32_t, member, loop->members) {
        const struct pooled *pooled = pooled_at(builder, *member);
        uint32_t location = locations_at_depth(locations, pooled->location, owner->depth);
        int merit = 1 + pooled->transfers * (1 + decides[*member]) +
                    3 * (location_of(builder, location)->function == owner->function);
        if (merit > best || (merit == best && location_of(builder, location)->offset <
                                                  location_of(builder, place)->offset)) {
            best = merit;
            place = location;
        }
    }
    return place;
}

/* A loop is entered as often as its instructions run, less the flows within it. */
static void count_rounds(const struct builder *builder, uint32_t number, bool *decides)
{
    const struct loop *loop = &g_array_index(builder->loops, struct loop, number);
    struct scope *scope = scope_of_loop(builder, number);
    for (enum run run = GOOD; run < N_RUNS; run++) {
        if (!builder->runs[run])
            continue;
        FOR_ELEMENTS (const uint32_t, member, loop->members)
            scope->entries[run] += count_of(pooled_at(builder, *member), run);
        FOR_ELEMENTS (const struct flow, given, builder->runs[run]->flows) {
            struct flow flow = pool_flow(builder, run, given);
            if (!loop_is_within(builder->loops, builder->innermost[flow.from], number))
                continue;
            bool stays = loop_is_within(builder->loops, builder->innermost[flow.to], number);
            scope->entries[run] -= stays ? flow.count : 0;
            decides[flow.from] |= !stays || flow.to == loop->header;
        }
        scope->entries[run] = fmax(scope->entries[run], 0);
        scope->iterations[run] =
            fmax(count_of(pooled_at(builder, loop->header), run), scope->entries[run]);
    }
}

static void place_loop(struct builder *builder, uint32_t number)
{
    const struct loop *loop = &g_array_index(builder->loops, struct loop, number);
    struct scope *scope = scope_of_loop(builder, number);
    struct scope *outer = scope_of_loop(builder, loop->parent);
    g_autofree bool *decides = g_new0(bool, builder->pooled->len);
    count_rounds(builder, number, decides);
    scope->parent = scope_within(builder, outer, find_owner(builder, loop));
    scope->instance = scope->parent->instance;
    scope->origin = origin_of(builder, pooled_at(builder, loop->header), 0);
    scope->origin.location = find_place(builder, loop, scope->instance, decides);

    uint32_t function = scope->instance->function;
    int32_t offset = location_of(builder, scope->origin.location)->offset;
    /* With no lines to tell them apart, loops go by their depth. */
    if (location_of(builder, scope->origin.location)->line.number == 0 && outer->is_loop)
        offset = outer->node->offset + 1;
    if (!builder->runs[BAD])
        changes_move_line(builder->graph->changes, function, &offset);
    scope->node = graph_node(builder->graph, builder->runs[BAD] ? NODE_LOOP : NODE_UNMATCHED_LOOP,
                             function, offset);
}

/* ---- Edges ----------------------------------------------------------------------------------- */

static void add_measure(struct edge *edge, enum run run, struct measure measure)
{
    edge->runs[run].count += measure.count;
    edge->runs[run].cost += measure.cost;
    edge->runs[run].outer_cost += measure.outer_cost;
}

/* Charges a cost to the scopes around an instruction. An inlined call was made as often as its
 * busiest instruction ran, or its busiest loop was entered. */
static void charge(const struct builder *builder, const struct pooled *pooled, enum run run,
                   double cost)
{
    double count = count_of(pooled, run);
    for (struct scope *scope = pooled->scope; scope->parent; scope = scope->parent) {
        scope->cost[run] += cost;
        if (scope->is_loop) {
            count = scope->entries[run];
            continue;
        }
        scope->entries[run] = scope->iterations[run] = fmax(scope->entries[run], count);
        if (run == BAD && cost >= scope->origin_cost) {
            scope->origin = origin_of(builder, pooled, scope->instance->depth - 1);
            scope->origin_cost = cost;
        }
    }
}

static void add_instruction(const struct builder *builder, const struct pooled *pooled)
{
    struct graph *graph = builder->graph;
    struct edge *edge =
        graph_edge(graph, pooled->scope->node, graph_node(graph, NODE_SELF, 0, 0), false);
    double extra = 0;
    for (enum run run = GOOD; run < N_RUNS; run++) {
        const struct instruction *instruction = pooled->runs[run];
        if (!instruction)
            continue;
        /* Cost stands for the count too, so that a longer `rep` shows as a rise. */
        add_measure(edge, run,
                    (struct measure){instruction->cost, instruction->cost, instruction->cost});
        charge(builder, pooled, run, instruction->cost);
        note_line(pooled->instance, run, location_of(builder, pooled->location)->offset,
                  instruction->count);
        extra += run == BAD ? instruction->cost : -instruction->cost;
    }
    edge_offer_origin(edge, origin_of(builder, pooled, pooled->scope->instance->depth), extra);
}

static void add_call(const struct builder *builder, enum run run, const struct call_site *call)
{
    struct graph *graph = builder->graph;
    const struct pooled *pooled = pooled_at(builder, builder->pooled_index[run][call->from]);
    struct node *host = scope_of_loop(builder, LOOP_NONE)->node;
    struct node *callee = graph_node(
        graph, call->flags & CALL_LIBRARY ? NODE_LIBRARY : NODE_FUNCTION, call->callee, 0);
    struct origin origin = origin_of(builder, pooled, pooled->scope->instance->depth);
    origin.function = run == BAD ? origin.function : NULL;

    bool to_nested = call->flags & CALL_TO_NESTED;
    bool from_nested = call->flags & CALL_FROM_NESTED;
    /* The cost of a recursive call is part of that of the outer one already. */
    double cost = to_nested && (from_nested || callee == host) ? 0 : call->cost;
    charge(builder, pooled, run, cost);
    if (call->flags & CALL_CONTINUES)
        return;

    struct edge *edge = graph_edge(graph, pooled->scope->node, callee, false);
    add_measure(edge, run, (struct measure){call->count, cost, to_nested ? 0 : cost});
    edge_offer_origin(edge, origin, cost);
    edge->is_indirect |= pooled->runs[run]->flags & INSTRUCTION_INDIRECT;
    if (to_nested || from_nested)
        return;
    edge = graph_edge(graph, host, callee, true);
    add_measure(edge, run, (struct measure){call->count, cost, cost});
    edge_offer_origin(edge, origin, cost);
}

static void add_scope_edge(const struct builder *builder, const struct scope *scope)
{
    struct node *parent = scope->parent->node;
    /* One loop of the source may be two nested ones, and a function's pieces may be rejoined. */
    bool is_piece = scope->node == parent;
    struct edge *edge = is_piece ? NULL : graph_edge(builder->graph, parent, scope->node, false);
    for (enum run run = GOOD; run < N_RUNS; run++) {
        scope->node->count[run] += scope->iterations[run] - (is_piece ? scope->entries[run] : 0);
        if (!scope->is_loop)
            note_line(scope->instance->caller, run, scope->instance->call_offset,
                      scope->entries[run]);
        if (edge)
            add_measure(edge, run,
                        (struct measure){scope->entries[run], scope->cost[run], scope->cost[run]});
    }
    if (edge)
        edge_offer_origin(edge, scope->origin, scope->cost[BAD] - scope->cost[GOOD]);
}

/* ---- Machine functions ----------------------------------------------------------------------- */

static void find_scopes(struct builder *builder, struct node *host)
{
    builder->innermost = g_new(uint32_t, builder->pooled->len);
    builder->loops = loops_find(builder->flows, builder->pooled->len, builder->innermost);
    for (guint i = 0; i < builder->loops->len; i++)
        add_scope(builder, (struct scope){.is_loop = true});
    add_scope(builder, (struct scope){.instance = builder->instances->pdata[0], .node = host});
    for (guint i = 0; i < builder->loops->len; i++)
        place_loop(builder, i);
    FOR_ELEMENTS (struct pooled, pooled, builder->pooled)
        pooled->scope = scope_within(
            builder, scope_of_loop(builder, builder->innermost[pooled_index]), pooled->instance);
}

static void add_run(struct builder *builder, enum run run, struct node *host)
{
    const struct machine_function *function = builder->runs[run];
    host->count[run] += function->outermost_calls + function->nested_calls;
    host->outermost_calls[run] += function->outermost_calls;
    host->nested_calls[run] += function->nested_calls;
    host->inclusive_cost[run] += function->inclusive_cost;
    FOR_ELEMENTS (const struct flow, flow, function->flows) {
        struct flow pooled = pool_flow(builder, run, flow);
        g_array_append_val(builder->flows, pooled);
    }
}

static void builder_clear(struct builder *builder)
{
    g_free(builder->pooled_index[GOOD]);
    g_free(builder->pooled_index[BAD]);
    g_array_unref(builder->pooled);
    g_array_unref(builder->flows);
    g_array_unref(builder->loops);
    g_free(builder->innermost);
    g_ptr_array_unref(builder->instances);
    g_ptr_array_unref(builder->scopes);
    g_hash_table_unref(builder->inlined_scopes);
}

static void add_function(struct graph *graph, const struct machine_function *good,
                         const struct machine_function *bad)
{
    struct builder builder = {
        .graph = graph,
        .runs = {good, bad},
        .pooled_index = {g_new(uint32_t, good ? good->instructions->len : 0),
                         g_new(uint32_t, bad ? bad->instructions->len : 0)},
        .pooled = array_of(struct pooled),
        .flows = array_of(struct flow),
        .instances = g_ptr_array_new_with_free_func(instance_free),
        .scopes = g_ptr_array_new_with_free_func(g_free),
        .inlined_scopes =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
    };
    struct node *host = graph_node(graph, NODE_FUNCTION, (bad ? bad : good)->routine, 0);
    add_instance(&builder, NULL, host->function, 0);
    pool_instructions(&builder);
    for (enum run run = GOOD; run < N_RUNS; run++) {
        if (builder.runs[run])
            add_run(&builder, run, host);
    }
    find_scopes(&builder, host);

    FOR_ELEMENTS (const struct pooled, pooled, builder.pooled)
        add_instruction(&builder, pooled);
    for (enum run run = GOOD; run < N_RUNS; run++) {
        for (guint i = 0; builder.runs[run] && i < builder.runs[run]->calls->len; i++)
            add_call(&builder, run, &g_array_index(builder.runs[run]->calls, struct call_site, i));
    }
    FOR_POINTERS (const struct scope, scope, builder.scopes) {
        if (scope->parent)
            add_scope_edge(&builder, scope);
    }
    FOR_POINTERS (const struct instance, instance, builder.instances) {
        add_lines(&builder, instance, GOOD);
        add_lines(&builder, instance, BAD);
    }
    builder_clear(&builder);
}

/* Recursion can count an instruction twice, so an edge is held to the cost of its host. */
static void cap_cost(const struct graph *graph, struct edge *edge, enum run run, double total)
{
    const struct node *host =
        edge->origin.function ? graph_find_function(graph, edge->origin.function->routine) : NULL;
    bool is_recursive = host && host->nested_calls[run] > 0 && host->inclusive_cost[run] > 0;
    struct measure *measure = &edge->runs[run];
    measure->cost = fmin(measure->cost, is_recursive ? host->inclusive_cost[run] : total);
    measure->outer_cost = fmin(measure->outer_cost, measure->cost);
}

void graph_build(struct graph *graph, const struct recording *const runs[N_RUNS])
{
    FOR_POINTERS (const struct machine_function, function, runs[BAD]->functions) {
        if (function->instructions->len > 0)
            add_function(graph, changes_twin(graph->changes, function), function);
    }
    FOR_POINTERS (const struct machine_function, function, runs[GOOD]->functions) {
        if (function->instructions->len > 0 && !changes_twin(graph->changes, function))
            add_function(graph, function, NULL);
    }
    FOR_POINTERS (struct edge, edge, graph->edges) {
        cap_cost(graph, edge, GOOD, runs[GOOD]->cost);
        cap_cost(graph, edge, BAD, runs[BAD]->cost);
    }
}
