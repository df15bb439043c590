#include "suspects.h"

#include <math.h>

#include "ancestry.h"
#include "detectors/relational/shares.h"

/* How well a change explains a growth elsewhere, and what is left of that after each call. */
#define CALLER_WEIGHT 0.9
#define CALLEE_WEIGHT 0.7
#define CALL_DECAY 0.85
#define NEARBY_WEIGHT 0.4
#define NEARBY_DECAY 0.7
#define FAR_AWAY 10
/* The more code has changed, the less it says that one function has. */
#define DOUBT_PER_CHANGE 0.02
/* And it says little if the program was told to do something else. */
#define DOUBT_OF_SETTINGS 0.5

#define MIN_ALTERNATIVE 0.03 /* Of the extra work. */
#define MAX_ALTERNATIVES 3
#define MAX_SUSPECTS 5

/* All that points at one function. */
struct blame {
    uint32_t function;
    double total;
    double greatest; /* From one growth, which is the next. */
    const struct growth *growth;
    enum reason reason;
};

struct inquiry {
    struct analysis *analysis;
    struct ancestry *ancestry;
    GArray *changed;       /* Of uint32_t. */
    double doubt;          /* The weight of a function that has not changed, for its own growth. */
    GArray *blames;        /* By routine, until they are sorted. */
    GHashTable *likeliest; /* For each growth that has no suspect yet, its likeliest function. */
};

static uint32_t function_of(const struct growth *growth)
{
    return ratio_function(growth->ratio);
}

/* The part of one growth's extra work that comes through another's function. */
static double part_under(struct ancestry *ancestry, const struct growth *inner,
                         const struct growth *outer)
{
    return ancestry_find(ancestry, function_of(inner), function_of(outer)).part;
}

/* Likewise for a node of the graph, which may be one loop of a function that has other callees. */
static double part_under_node(struct ancestry *ancestry, uint32_t function, const struct node *node,
                              GHashTable *visited)
{
    if (node->kind == NODE_FUNCTION)
        return node->function == function ? 1
                                          : ancestry_find(ancestry, function, node->function).part;
    double part = 0;
    FOR_POINTERS (const struct edge, edge, node->out) {
        if (edge_extra(edge) > 0 && g_hash_table_add(visited, edge->child))
            part += part_under_node(ancestry, function, edge->child, visited);
    }
    return part;
}

/* ---- Merging --------------------------------------------------------------------------------- */

/* A recursion is only the result of a call that its outermost activation makes more often. */
static void drop_deepened(const struct inquiry *inquiry, struct growth *depth)
{
    FOR_POINTERS (const struct growth, other, inquiry->analysis->growths) {
        if (other->ratio->kind == RATIO_OUTERMOST_CALLS && other->credit >= depth->credit / 2 &&
            part_under(inquiry->ancestry, depth, other) >= 0.5)
            depth->work = 0;
    }
}

/* An outer growth absorbs one that lies under what it does more often, unless it is much the
 * smaller, or the inner one's code has changed more. */
static bool absorbs(const struct inquiry *inquiry, const struct growth *outer,
                    const struct growth *inner)
{
    const struct analysis *analysis = inquiry->analysis;
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    return outer != inner && outer->work > 0 && outer->credit >= inner->credit / 4 &&
           outer->ratio->cost[BAD] - outer->ratio->cost[GOOD] >= inner->credit / 2 &&
           analysis_change(analysis, function_of(outer)) >=
               analysis_change(analysis, function_of(inner)) &&
           part_under(inquiry->ancestry, inner, outer) >= 0.5 &&
           part_under_node(inquiry->ancestry, function_of(inner), outer->ratio->child, visited) >=
               0.5;
}

static int compare_depths(const void *a, const void *b, void *ancestry)
{
    return COMPARE(ancestry_count(ancestry, function_of(*(struct growth *const *)b)),
                   ancestry_count(ancestry, function_of(*(struct growth *const *)a)));
}

static int compare_credits(const void *a, const void *b)
{
    return COMPARE((*(struct growth *const *)b)->credit, (*(struct growth *const *)a)->credit);
}

static void merge_growths(const struct inquiry *inquiry)
{
    GPtrArray *growths = inquiry->analysis->growths;
    FOR_POINTERS (struct growth, growth, growths) {
        if (growth->ratio->kind == RATIO_DEPTH)
            drop_deepened(inquiry, growth);
    }
    g_ptr_array_sort_with_data(growths, compare_depths, inquiry->ancestry);
    FOR_POINTERS (struct growth, inner, growths) {
        struct growth *best = NULL;
        FOR_POINTERS (struct growth, outer, growths) {
            if (absorbs(inquiry, outer, inner) && (!best || outer->credit > best->credit))
                best = outer;
        }
        if (!best)
            continue;
        best->work += inner->work;
        inner->work = 0;
        g_ptr_array_add(best->absorbed, inner);
        g_ptr_array_extend(best->absorbed, inner->absorbed, NULL, NULL);
        g_ptr_array_set_size(inner->absorbed, 0);
    }
    FOR_POINTERS (struct growth, growth, growths) {
        growth->work = fmin(growth->work, fmax(inquiry->analysis->extra, growth->credit));
        g_ptr_array_sort(growth->absorbed, compare_credits);
    }
}

/* ---- Blame ----------------------------------------------------------------------------------- */

/* How well a changed function explains a growth in another. */
static struct blame weigh_link(const struct inquiry *inquiry, const struct growth *growth,
                               uint32_t changed, unsigned distance)
{
    struct ancestor above = ancestry_find(inquiry->ancestry, function_of(growth), changed);
    struct ancestor below = ancestry_find(inquiry->ancestry, changed, function_of(growth));
    double does = fmin(fmax(ancestry_extra(inquiry->ancestry, changed), 0) / growth->work, 1);
    double weights[] = {
        [REASON_CHANGED_CALLER] = CALLER_WEIGHT * above.part * pow(CALL_DECAY, above.distance),
        [REASON_CHANGED_CALLEE] =
            CALLEE_WEIGHT * below.part * does * pow(CALL_DECAY, below.distance),
        [REASON_CHANGED_NEARBY] = NEARBY_WEIGHT * pow(NEARBY_DECAY, distance),
    };
    enum reason best = REASON_CHANGED_CALLER;
    for (enum reason reason = best; reason <= REASON_CHANGED_NEARBY; reason++)
        best = weights[reason] > weights[best] ? reason : best;
    return (struct blame){changed, analysis_change(inquiry->analysis, changed) * weights[best],
                          .reason = best};
}

/* Shares a growth's work between its own function and the changed ones around it. */
static void spread_blame(const struct inquiry *inquiry, const struct growth *growth)
{
    uint32_t own = function_of(growth);
    g_autofree unsigned *distances = ancestry_distances(inquiry->ancestry, own, FAR_AWAY);
    g_autoptr(GArray) links = array_of(struct blame);
    struct blame likeliest = {own, fmax(inquiry->doubt, analysis_change(inquiry->analysis, own))};
    g_array_append_val(links, likeliest);
    double sum = likeliest.total;
    FOR_ELEMENTS (const uint32_t, changed, inquiry->changed) {
        if (*changed == own)
            continue;
        struct blame link = weigh_link(inquiry, growth, *changed, distances[*changed]);
        g_array_append_val(links, link);
        sum += link.total;
        likeliest = link.total > likeliest.total ? link : likeliest;
    }
    g_hash_table_insert(inquiry->likeliest, (void *)growth, GUINT_TO_POINTER(likeliest.function));

    FOR_ELEMENTS (const struct blame, link, links) {
        struct blame *blame = &g_array_index(inquiry->blames, struct blame, link->function);
        double work = growth->work * link->total / sum;
        blame->total += work;
        if (work > blame->greatest)
            *blame = (struct blame){link->function, blame->total, work, growth, link->reason};
    }
}

/* ---- Suspects -------------------------------------------------------------------------------- */

/* Takes the suspect's growth, and the others for which it is the likeliest cause. */
static double claim_work(const struct inquiry *inquiry, const struct blame *blame)
{
    double work = 0;
    FOR_POINTERS (struct growth, growth, inquiry->analysis->growths) {
        bool claims = growth == blame->growth || g_hash_table_lookup(inquiry->likeliest, growth) ==
                                                     GUINT_TO_POINTER(blame->function);
        if (claims && g_hash_table_remove(inquiry->likeliest, growth))
            work += growth->work;
    }
    return work;
}

/* Where one growth lies under another, the two cannot explain more than the outer function's calls
 * grew by. Returns how much of `work` an earlier suspect has thus explained already. */
static double overlap_with(const struct inquiry *inquiry, const struct suspect *earlier,
                           const struct growth *growth, double work)
{
    double taken = earlier->share * inquiry->analysis->extra;
    double under = part_under(inquiry->ancestry, growth, earlier->growth);
    double over = part_under(inquiry->ancestry, earlier->growth, growth);
    const struct growth *outer = under >= over ? earlier->growth : growth;
    double inner_work = under >= over ? under * work : over * taken;
    double outer_work = under >= over ? taken : work;
    double room = fmax(ancestry_extra(inquiry->ancestry, function_of(outer)), outer_work);
    return fmax(outer_work + inner_work - room, 0);
}

/* Of a call that the good run never made, it is the callee that matters if unchanged code reaches
 * it through a pointer, or if the caller's code has moved into it. */
static void prefer_callee(const struct analysis *analysis, struct suspect *suspect)
{
    const struct ratio *ratio = suspect->growth->ratio;
    if (suspect->reason != REASON_ITSELF || ratio->kind != RATIO_CALLS || ratio->events[GOOD] > 0 ||
        ratio->child->kind != NODE_FUNCTION || !node_heaviest_edge(ratio->child))
        return;
    if (ratio->edge->is_handover)
        suspect->reason = REASON_TOOK_OVER;
    else if (ratio->edge->is_indirect && analysis_change(analysis, suspect->function) == 0)
        suspect->reason = REASON_NEW_TARGET;
    else
        return;
    suspect->function = ratio->child->function;
}

static void consider(const struct inquiry *inquiry, const struct blame *blame,
                     struct shares *shares)
{
    struct analysis *analysis = inquiry->analysis;
    if (!g_hash_table_contains(inquiry->likeliest, blame->growth)) {
        FOR_ELEMENTS (struct suspect, earlier, analysis->suspects) {
            if (earlier->growth == blame->growth && earlier->function != blame->function &&
                earlier->alternatives->len < MAX_ALTERNATIVES &&
                blame->total >= MIN_ALTERNATIVE * analysis->extra)
                g_array_append_val(earlier->alternatives, blame->function);
        }
        return;
    }
    double work = claim_work(inquiry, blame);
    FOR_ELEMENTS (const struct suspect, earlier, analysis->suspects)
        work -= overlap_with(inquiry, earlier, blame->growth, work);
    struct suspect suspect = {blame->function, blame->reason, blame->growth};
    if (analysis->suspects->len == MAX_SUSPECTS || !shares_take(shares, work, &suspect.share))
        return;
    suspect.alternatives = array_of(uint32_t);
    prefer_callee(analysis, &suspect);
    g_array_append_val(analysis->suspects, suspect);
}

static int compare_blames(const void *a, const void *b)
{
    return COMPARE(((const struct blame *)b)->total, ((const struct blame *)a)->total);
}

/* A new text: the arguments without those that look like files or numbers, which may differ between
 * runs for no reason. */
static char *settings_of(const struct recording *run)
{
    g_auto(GStrv) words = g_strsplit(run->arguments, " ", -1);
    GString *settings = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        if (!strpbrk(*word, "/." G_CSET_DIGITS))
            g_string_append(settings, *word);
    }
    return g_string_free(settings, FALSE);
}

static bool settings_differ(const struct analysis *analysis)
{
    g_autofree char *good = settings_of(analysis->runs[GOOD]);
    g_autofree char *bad = settings_of(analysis->runs[BAD]);
    return !g_str_equal(good, bad);
}

void suspects_find(struct analysis *analysis)
{
    g_autoptr(GArray) changed = array_of(uint32_t);
    g_autoptr(GArray) blames = array_of(struct blame);
    g_autoptr(GHashTable) likeliest = g_hash_table_new(NULL, NULL);
    struct inquiry inquiry = {analysis, ancestry_new(&analysis->graph), changed, 0, blames,
                              likeliest};
    g_array_set_size(blames, analysis->changes.n_functions);
    for (uint32_t i = 0; i < analysis->changes.n_functions; i++) {
        inquiry.doubt += DOUBT_PER_CHANGE * analysis_change(analysis, i);
        if (analysis_change(analysis, i) > 0)
            g_array_append_val(changed, i);
    }
    inquiry.doubt += settings_differ(analysis) ? DOUBT_OF_SETTINGS : 0;
    inquiry.doubt = changed->len > 0 ? fmin(inquiry.doubt, 1) : 1;

    merge_growths(&inquiry);
    FOR_POINTERS (const struct growth, growth, analysis->growths) {
        if (growth->work > 0)
            spread_blame(&inquiry, growth);
    }
    g_array_sort(blames, compare_blames);
    struct shares shares = {analysis->extra};
    FOR_ELEMENTS (const struct blame, blame, blames) {
        if (blame->growth)
            consider(&inquiry, blame, &shares);
    }
    ancestry_free(inquiry.ancestry);
}
