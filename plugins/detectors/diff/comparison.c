#include "comparison.h"

#include <math.h>

/* A thousand functions that have not changed then give a finding once in 150 comparisons. */
#define LEAST_DEVIATIONS 4.5
#define LEAST_SHARE 0.01   /* Of the time on the CPU. */
#define SAMPLES_TO_VOTE 20 /* On the scale. */

void comparison_init(struct comparison *comparison)
{
    comparison->stacks = stacks_new();
    for (enum side side = BEFORE; side < N_SIDES; side++)
        comparison->tallies[side] = g_array_new(FALSE, TRUE, sizeof(struct tally));
}

void comparison_clear(struct comparison *comparison)
{
    stacks_free(comparison->stacks);
    for (enum side side = BEFORE; side < N_SIDES; side++)
        g_clear_pointer(&comparison->tallies[side], g_array_unref);
}

/* ---- Matching across builds ------------------------------------------------------------------ */

/* Two builds may differ in the program's name, and in a library's version. */
static char *module_in_any_build(const char *module)
{
    const char *suffix = module ? strstr(module, ".so") : NULL;
    if (!suffix)
        return g_strdup(module && *module != '[' ? "program" : module);
    while (suffix > module && strchr("0123456789.-", suffix[-1]))
        suffix--;
    return g_strdup_printf("%.*s.so", (int)(suffix - module), module);
}

/* Compilers number their copies of a function, and rustc adds a hash. */
static char *function_in_any_build(const char *name)
{
    static const char *const marks[] = {".constprop", ".isra",  ".part.",  ".cold",
                                        ".lto_priv",  ".llvm.", " [clone "};
    if (!name)
        return NULL;
    size_t length = strlen(name);
    const size_t hash = strlen("::h0123456789abcdef");
    if (length > hash && g_str_has_prefix(name + length - hash, "::h") &&
        strspn(name + length - hash + 3, "0123456789abcdef") == hash - 3)
        length -= hash;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *mark = strstr(name, marks[i]);
        const char *rest = mark ? mark + strlen(marks[i]) : "x";
        if (*marks[i] == ' ' ? mark != NULL : !g_ascii_isalpha(*rest))
            length = MIN(length, (size_t)(mark - name));
    }
    return g_strndup(name, length);
}

void comparison_add(struct comparison *comparison, enum side side,
                    const struct profile_entry *entry)
{
    uint64_t count = entry->frames->count;
    g_autofree struct pav_frame *frames = g_new(struct pav_frame, count);
    g_autofree const struct pav_frame **pointers = g_new(const struct pav_frame *, count);
    g_autoptr(GPtrArray) names = g_ptr_array_new_full((guint)(2 * count), g_free);
    for (uint64_t i = 0; i < count; i++) {
        const struct pav_frame *frame = entry->frames->frames[i];
        frames[i] = (struct pav_frame){sizeof *frame, frame->flags,
                                       .module = module_in_any_build(frame->module),
                                       .function = function_in_any_build(frame->function)};
        g_ptr_array_add(names, (char *)frames[i].module);
        g_ptr_array_add(names, (char *)frames[i].function);
        pointers[i] = &frames[i];
    }
    struct profile_entry matched = *entry;
    matched.frames =
        &(struct pav_frames){sizeof(struct pav_frames), .frames = pointers, .count = count};
    uint32_t node = stacks_add_entry(comparison->stacks, STACKS_ROOT, &matched);
    tallies_add(comparison->tallies[side], comparison->stacks, node, entry->end - entry->start);
}

/* A node comes after its parent, so one pass backwards adds them all up. */
struct subtree *comparison_subtrees(const struct comparison *comparison, const bool *is_left_out)
{
    const struct stacks *stacks = comparison->stacks;
    struct subtree *trees = g_new0(struct subtree, stacks->nodes->len);
    for (uint32_t node = stacks->nodes->len - 1; node != STACKS_ROOT; node--) {
        struct subtree *parent = &trees[stacks_parent(stacks, node)];
        bool counts = !node_is_wait(stacks, node) &&
                      !(is_left_out && is_left_out[stacks_function(stacks, node)->number]);
        for (enum side side = BEFORE; side < N_SIDES; side++) {
            if (counts)
                tally_add(&trees[node].sides[side], tallies_at(comparison->tallies[side], node));
            tally_add(&parent->sides[side], trees[node].sides[side]);
        }
        trees[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    return trees;
}

/* ---- Changes --------------------------------------------------------------------------------- */

static void change_clear(gpointer change)
{
    g_free(((struct change *)change)->name);
}

static void add_node(struct changes *changes, GHashTable *numbers,
                     const struct comparison *comparison, uint32_t node)
{
    const struct stacks_function *function = stacks_function(comparison->stacks, node);
    bool is_wait = node_is_wait(comparison->stacks, node);
    g_autofree char *name =
        is_wait ? node_describe_wait(comparison->stacks, node) : g_strdup(function->name);
    g_autofree char *key = g_strdup_printf("%u %s", function->number, name);
    gpointer number;
    if (!g_hash_table_lookup_extended(numbers, key, NULL, &number)) {
        number = GUINT_TO_POINTER(changes->all->len);
        g_hash_table_insert(numbers, g_steal_pointer(&key), number);
        struct change change = {g_steal_pointer(&name), function->module, is_wait,
                                .function = function->number};
        g_array_append_val(changes->all, change);
    }
    struct change *change = &g_array_index(changes->all, struct change, GPOINTER_TO_UINT(number));
    for (enum side side = BEFORE; side < N_SIDES; side++) {
        struct tally tally = tallies_at(comparison->tallies[side], node);
        tally_add(&change->sides[side], tally);
        changes->on_cpu[side] += is_wait ? 0 : tally.time;
    }
}

/* Samples come by chance, so the variance of their sum is the sum of their squares. */
static bool differs(const struct tally *sides, double scale, double threshold, double deviations)
{
    double before = sides[BEFORE].time * scale, after = sides[AFTER].time;
    double variance = sides[BEFORE].squares * scale * scale + sides[AFTER].squares;
    return fabs(after - before) > MAX(deviations * sqrt(variance), threshold * MIN(before, after));
}

static int compare_numbers(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A longer recording, or a slower machine, changes nearly all functions alike. If a good part of
 * them have not changed, the runs are taken to be alike. */
static double find_scale(const GArray *all, double threshold)
{
    g_autoptr(GArray) ratios = g_array_new(FALSE, FALSE, sizeof(double));
    guint n_steady = 0;
    for (const struct change *change = (void *)all->data;
         change < &g_array_index(all, struct change, all->len); change++) {
        if (change->is_wait ||
            MIN(change->sides[BEFORE].count, change->sides[AFTER].count) < SAMPLES_TO_VOTE ||
            !change->sides[BEFORE].time)
            continue;
        double ratio = change->sides[AFTER].time / change->sides[BEFORE].time;
        g_array_append_val(ratios, ratio);
        n_steady += !differs(change->sides, 1, threshold / 2, 2);
    }
    if (ratios->len < 3 || 3 * n_steady >= ratios->len)
        return 1;
    g_array_sort(ratios, compare_numbers);
    return g_array_index(ratios, double, ratios->len / 2);
}

/* ---- Changes that are spread over many functions --------------------------------------------- */

struct search {
    const struct stacks *stacks;
    struct changes *changes;
    const struct subtree *whole, *rest; /* The second is without what has been reported. */
    double threshold, least;
};

static double growth_of(const struct search *search, uint32_t node)
{
    const struct tally *sides = search->rest[node].sides;
    return sides[AFTER].time - sides[BEFORE].time * search->changes->scale;
}

/* A change against that of the whole is more likely code that another build has moved. */
static bool stands_out(const struct search *search, uint32_t node)
{
    double growth = growth_of(search, node);
    return growth * growth_of(search, STACKS_ROOT) > 0 && fabs(growth) >= search->least &&
           differs(search->rest[node].sides, search->changes->scale, search->threshold,
                   LEAST_DEVIATIONS);
}

/* It is new or gone, or else its callees that stand out leave much of the change unexplained. */
static bool is_origin(const struct search *search, uint32_t node)
{
    const struct subtree *tree = &search->rest[node];
    double explained = 0;
    for (uint32_t child = tree->first_child; child; child = search->rest[child].next_sibling)
        explained += stands_out(search, child) ? growth_of(search, child) : 0;
    return !tree->sides[BEFORE].count || !tree->sides[AFTER].count ||
           explained / growth_of(search, node) < 0.5;
}

static void search_under(const struct search *search, uint32_t parent)
{
    for (uint32_t node = search->rest[parent].first_child; node;
         node = search->rest[node].next_sibling) {
        if (!stands_out(search, node) || !is_origin(search, node)) {
            search_under(search, node);
            continue;
        }
        const struct stacks_function *function = stacks_function(search->stacks, node);
        const struct tally *sides = search->whole[node].sides;
        struct change change = {g_strdup(function->name),
                                function->module,
                                .has_callees = true,
                                .sides = {sides[BEFORE], sides[AFTER]},
                                .expected = sides[BEFORE].time * search->changes->scale,
                                .is_significant = true};
        g_array_append_val(search->changes->all, change);
    }
}

static void add_spread_changes(struct changes *changes, const struct comparison *comparison,
                               double threshold, double least)
{
    g_autofree bool *is_reported = g_new0(bool, comparison->stacks->functions->len);
    for (guint i = 0; i < changes->all->len; i++) {
        const struct change *change = &g_array_index(changes->all, struct change, i);
        is_reported[change->function] |= change->is_significant && !change->is_wait;
    }
    g_autofree struct subtree *whole = comparison_subtrees(comparison, NULL);
    g_autofree struct subtree *rest = comparison_subtrees(comparison, is_reported);
    if (differs(rest[STACKS_ROOT].sides, changes->scale, 0, LEAST_DEVIATIONS))
        search_under(&(struct search){comparison->stacks, changes, whole, rest, threshold, least},
                     STACKS_ROOT);
}

/* ---- All changes ----------------------------------------------------------------------------- */

static int compare_changes(gconstpointer a, gconstpointer b)
{
    const struct change *left = a, *right = b;
    double sizes[] = {fabs(left->sides[AFTER].time - left->expected),
                      fabs(right->sides[AFTER].time - right->expected)};
    return left->is_significant != right->is_significant
               ? right->is_significant - left->is_significant
               : compare_numbers(&sizes[1], &sizes[0]);
}

struct changes comparison_changes(const struct comparison *comparison, double threshold,
                                  bool may_scale)
{
    struct changes changes = {g_array_new(FALSE, FALSE, sizeof(struct change))};
    g_array_set_clear_func(changes.all, change_clear);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t node = 1; node < comparison->stacks->nodes->len; node++)
        if (tallies_at(comparison->tallies[BEFORE], node).count ||
            tallies_at(comparison->tallies[AFTER], node).count)
            add_node(&changes, numbers, comparison, node);

    changes.scale = may_scale ? find_scale(changes.all, threshold) : 1;
    double least = LEAST_SHARE * MAX(changes.on_cpu[BEFORE] * changes.scale, changes.on_cpu[AFTER]);
    for (guint i = 0; i < changes.all->len; i++) {
        struct change *change = &g_array_index(changes.all, struct change, i);
        change->expected = change->sides[BEFORE].time * changes.scale;
        /* Waiting for a CPU tells of the machine, and not of the program. */
        change->is_significant =
            differs(change->sides, changes.scale, threshold, LEAST_DEVIATIONS) &&
            fabs(change->sides[AFTER].time - change->expected) >= least &&
            !g_str_equal(change->name, WAIT_FOR_CPU);
    }
    add_spread_changes(&changes, comparison, threshold, least);
    g_array_sort(changes.all, compare_changes);
    return changes;
}
