#include "zoom.h"

#include <math.h>

#include "detectors/relational/containers.h"
#include "detectors/relational/thresholds.h"

/* The least change of a jump's taken fraction that is reported. */
#define MIN_CHANGE 0.02
/* Likewise, the least factor by which a loop runs longer. */
#define MIN_LENGTHENING 2

/* x86's conditions by their encoding: each odd one is the opposite of the one before it. */
static const char *const conditions[] = {"jo", "jno", "jb", "jae", "je", "jne", "jbe", "ja",
                                         "js", "jns", "jp", "jnp", "jl", "jge", "jle", "jg"};

static bool condition_holds(uint32_t condition, uint64_t flags)
{
    bool carry = flags & 1 << 0;
    bool parity = flags & 1 << 2;
    bool zero = flags & 1 << 6;
    bool sign = flags & 1 << 7;
    bool overflow = flags & 1 << 11;
    bool even[] = {overflow,
                   carry,
                   zero,
                   carry || zero,
                   sign,
                   parity,
                   sign != overflow,
                   zero || sign != overflow};
    return even[condition / 2] != condition % 2;
}

static int64_t line_at(const struct executable *program, uint64_t address)
{
    return executable_line_at(program, address).number;
}

static void add_branch(struct zoom *zoom, const struct site *site, int64_t line)
{
    struct branch branch = {site->address, {.line = line}, site->target <= site->address};
    while (strcmp(conditions[branch.mark.condition], site->mnemonic) != 0) {
        if (++branch.mark.condition == G_N_ELEMENTS(conditions))
            return;
    }
    for (guint i = 0; i < zoom->branches->len; i++)
        branch.mark.ordinal += zoom_branch(zoom, i)->mark.line == line;
    g_array_append_val(zoom->branches, branch);
}

struct zoom *zoom_new(const struct executable *program, uint32_t routine)
{
    struct zoom *zoom = g_new(struct zoom, 1);
    *zoom = (struct zoom){routine, g_array_new(FALSE, FALSE, sizeof(struct branch))};
    for (guint i = 0; i < program->entries->len; i++) {
        const struct entry_point *entry = executable_entry(program, i);
        if (entry->routine != routine)
            continue;
        g_autoptr(GArray) sites = code_scan(program->binary, entry->function);
        int64_t first = line_at(program, entry->function->address);
        for (guint j = 0; sites && j < sites->len; j++) {
            const struct site *site = &g_array_index(sites, struct site, j);
            if (site->kind == SITE_BRANCH)
                add_branch(zoom, site, line_at(program, site->address) - first);
        }
    }
    return zoom;
}

void zoom_free(struct zoom *zoom)
{
    if (!zoom)
        return;
    g_array_unref(zoom->branches);
    g_free(zoom);
}

void zoom_count(const struct zoom *zoom, struct census *census, uint64_t index, uint64_t flags)
{
    if (index >= zoom->branches->len)
        return;
    struct outcome_count *count = census_branch(census, index);
    if (condition_holds(zoom_branch(zoom, index)->mark.condition, flags))
        count->taken++;
    else
        count->passed++;
}

void zoom_import(const struct zoom *zoom, struct census *census, struct branch_mark mark,
                 struct outcome_count count)
{
    for (guint i = 0; i < zoom->branches->len; i++) {
        struct branch_mark own = zoom_branch(zoom, i)->mark;
        if (own.line != mark.line || own.ordinal != mark.ordinal)
            continue;
        /* The other build may have laid the two ways out the other way round. */
        bool inverted = own.condition == (mark.condition ^ 1);
        *census_branch(census, i) =
            inverted ? (struct outcome_count){count.passed, count.taken} : count;
    }
}

/* Loops come after the other jumps, as they may only follow from those. */
static int compare_changes(const void *a, const void *b)
{
    const struct branch_change *left = a;
    const struct branch_change *right = b;
    if (left->is_loop != right->is_loop)
        return left->is_loop ? 1 : -1;
    if (left->is_loop)
        return COMPARE(right->rounds[BAD] - right->rounds[GOOD],
                       left->rounds[BAD] - left->rounds[GOOD]);
    return COMPARE(fabs(right->taken[BAD] - right->taken[GOOD]),
                   fabs(left->taken[BAD] - left->taken[GOOD]));
}

static bool outcome_changed(struct branch_change *change, const double arrivals[N_RUNS])
{
    double shift = fabs(change->taken[BAD] - change->taken[GOOD]);
    if (fmin(arrivals[GOOD], arrivals[BAD]) < MIN_REFERENCES || shift < MIN_CHANGE)
        return false;
    double pooled = (change->taken[GOOD] * arrivals[GOOD] + change->taken[BAD] * arrivals[BAD]) /
                    (arrivals[GOOD] + arrivals[BAD]);
    change->z = shift / sqrt(pooled * (1 - pooled) * (1 / arrivals[GOOD] + 1 / arrivals[BAD]));
    return change->z >= MIN_Z;
}

/* A jump lies in a loop if a call reaches it more than once. */
static bool loop_lengthened(struct branch_change *change, const double calls[N_RUNS])
{
    const double *rounds = change->rounds;
    change->is_loop = true;
    change->z = (rounds[BAD] - rounds[GOOD]) /
                sqrt((rounds[BAD] + 1) / calls[BAD] + (rounds[GOOD] + 1) / calls[GOOD]);
    return rounds[BAD] >= MIN_LENGTHENING * fmax(rounds[GOOD], 1) && change->z >= MIN_Z;
}

GArray *zoom_changes(const struct zoom *zoom, const struct census *good, const struct census *bad,
                     bool with_loops)
{
    const struct census *runs[N_RUNS] = {good, bad};
    double calls[N_RUNS] = {fmax(census_calls_of(good, zoom->routine), 1),
                            fmax(census_calls_of(bad, zoom->routine), 1)};
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct branch_change));
    struct branch_change longest = {0};
    for (guint i = 0; i < zoom->branches->len; i++) {
        struct branch_change change = {i};
        double arrivals[N_RUNS];
        for (enum run run = GOOD; run < N_RUNS; run++) {
            struct outcome_count count = census_read_branch(runs[run], i);
            arrivals[run] = (double)count.taken + (double)count.passed;
            change.taken[run] = (double)count.taken / fmax(arrivals[run], 1);
            change.rounds[run] = arrivals[run] / calls[run];
        }
        if (outcome_changed(&change, arrivals))
            g_array_append_val(changes, change);
        else if (with_loops && loop_lengthened(&change, calls) &&
                 change.rounds[BAD] + zoom_branch(zoom, i)->goes_back > longest.rounds[BAD])
            longest = change;
    }
    /* All the jumps within a loop would say the same. */
    if (longest.is_loop)
        g_array_append_val(changes, longest);
    g_array_sort(changes, compare_changes);
    return changes;
}
