#include "ancestry.h"

#include <math.h>

#define MAX_DISTANCE 40
#define MIN_PART 0.005

/* A number of work, or a part of some, for one function. */
struct portion {
    uint32_t function;
    double amount;
};

struct member {
    GArray *callers; /* Of struct portion: the extra cost of their calls, which may be negative. */
    double extra;    /* The sum of those, */
    double growth;   /* and that of the positive ones. */
    GArray *neighbours;    /* Of uint32_t: callers and callees in the bad run. */
    GHashTable *ancestors; /* Made when first needed. */
};

struct ancestry {
    struct member *members; /* By routine. */
    uint32_t count;
};

static void add_portion(GArray *portions, uint32_t function, double amount)
{
    FOR_ELEMENTS (struct portion, portion, portions) {
        if (portion->function == function) {
            portion->amount += amount;
            return;
        }
    }
    g_array_append_vals(portions, &(struct portion){function, amount}, 1);
}

struct ancestry *ancestry_new(const struct graph *graph)
{
    struct ancestry *ancestry = g_new(struct ancestry, 1);
    ancestry->count = graph->changes->n_functions;
    struct member *members = ancestry->members = g_new(struct member, ancestry->count);
    for (uint32_t i = 0; i < ancestry->count; i++)
        members[i] = (struct member){array_of(struct portion), .neighbours = array_of(uint32_t)};

    FOR_POINTERS (const struct edge, edge, graph->edges) {
        uint32_t caller = edge->parent->function;
        uint32_t callee = edge->child->function;
        bool is_call = edge->child->kind == NODE_FUNCTION || node_is_loop(edge->child);
        if (edge->is_outermost || !is_call || caller == callee)
            continue;
        add_portion(members[callee].callers, caller,
                    edge->runs[BAD].outer_cost - edge->runs[GOOD].outer_cost);
        if (edge->runs[BAD].count > 0) {
            g_array_append_val(members[callee].neighbours, caller);
            g_array_append_val(members[caller].neighbours, callee);
        }
    }
    for (struct member *member = members; member < members + ancestry->count; member++) {
        FOR_ELEMENTS (const struct portion, caller, member->callers) {
            member->extra += caller->amount;
            member->growth += fmax(caller->amount, 0);
        }
    }
    return ancestry;
}

void ancestry_free(struct ancestry *ancestry)
{
    for (uint32_t i = 0; i < ancestry->count; i++) {
        g_array_unref(ancestry->members[i].callers);
        g_array_unref(ancestry->members[i].neighbours);
        g_clear_pointer(&ancestry->members[i].ancestors, g_hash_table_unref);
    }
    g_free(ancestry->members);
    g_free(ancestry);
}

/* A new array of where the parts are after one more call upwards. */
static GArray *step_up(const struct ancestry *ancestry, const GArray *parts, uint32_t start)
{
    GArray *next = array_of(struct portion);
    FOR_ELEMENTS (const struct portion, part, parts) {
        const struct member *member = &ancestry->members[part->function];
        FOR_ELEMENTS (const struct portion, caller, member->callers) {
            double amount = caller->amount > 0 ? part->amount * caller->amount / member->growth : 0;
            if (amount > MIN_PART && caller->function != start)
                add_portion(next, caller->function, amount);
        }
    }
    return next;
}

static GHashTable *ancestors_of(struct ancestry *ancestry, uint32_t function)
{
    struct member *member = &ancestry->members[function];
    if (member->ancestors)
        return member->ancestors;
    member->ancestors = pair_table_new(g_free);
    g_autoptr(GArray) parts = array_of(struct portion);
    add_portion(parts, function, 1);
    for (unsigned distance = 1; distance < MAX_DISTANCE && parts->len > 0; distance++) {
        g_autoptr(GArray) last = parts;
        parts = step_up(ancestry, last, function);
        FOR_ELEMENTS (const struct portion, part, parts) {
            struct ancestor *ancestor =
                table_ensure(member->ancestors, GUINT_TO_POINTER(part->function), sizeof *ancestor);
            ancestor->part = fmin(ancestor->part + part->amount, 1);
            ancestor->distance = ancestor->distance ? ancestor->distance : distance;
        }
    }
    return member->ancestors;
}

struct ancestor ancestry_find(struct ancestry *ancestry, uint32_t function, uint32_t caller)
{
    const struct ancestor *ancestor =
        g_hash_table_lookup(ancestors_of(ancestry, function), GUINT_TO_POINTER(caller));
    return ancestor ? *ancestor : (struct ancestor){0};
}

guint ancestry_count(struct ancestry *ancestry, uint32_t function)
{
    return g_hash_table_size(ancestors_of(ancestry, function));
}

double ancestry_extra(const struct ancestry *ancestry, uint32_t function)
{
    return ancestry->members[function].extra;
}

unsigned *ancestry_distances(const struct ancestry *ancestry, uint32_t function, unsigned limit)
{
    unsigned *distances = g_new(unsigned, ancestry->count);
    for (uint32_t i = 0; i < ancestry->count; i++)
        distances[i] = i == function ? 0 : limit;
    g_autoptr(GArray) queue = array_of(uint32_t);
    g_array_append_val(queue, function);
    for (guint i = 0; i < queue->len; i++) {
        uint32_t reached = g_array_index(queue, uint32_t, i);
        FOR_ELEMENTS (const uint32_t, next, ancestry->members[reached].neighbours) {
            if (distances[reached] + 1 < distances[*next]) {
                distances[*next] = distances[reached] + 1;
                g_array_append_val(queue, *next);
            }
        }
    }
    return distances;
}
