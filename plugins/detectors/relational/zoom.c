#include "zoom.h"

#include <math.h>

#include "thresholds.h"

/* The least change of a jump's taken fraction that is reported. */
#define MIN_CHANGE 0.02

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
    const char *file;
    unsigned line;
    return binary_source_line(program->binary, address, &file, &line) ? line : 0;
}

static void add_branch(struct zoom *zoom, const struct site *site, int64_t line)
{
    struct branch branch = {site->address, {.line = line}};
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

static int compare_changes(const void *a, const void *b)
{
    const struct branch_change *left = a;
    const struct branch_change *right = b;
    double difference =
        fabs(right->taken[BAD] - right->taken[GOOD]) - fabs(left->taken[BAD] - left->taken[GOOD]);
    return (difference > 0) - (difference < 0);
}

GArray *zoom_changes(const struct zoom *zoom, const struct census *good, const struct census *bad)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct branch_change));
    for (guint i = 0; i < zoom->branches->len; i++) {
        struct outcome_count before = census_read_branch(good, i);
        struct outcome_count after = census_read_branch(bad, i);
        double n_good = (double)before.taken + (double)before.passed;
        double n_bad = (double)after.taken + (double)after.passed;
        if (n_good < MIN_REFERENCES || n_bad < MIN_REFERENCES)
            continue;

        struct branch_change change = {
            i, {(double)before.taken / n_good, (double)after.taken / n_bad}};
        double shift = fabs(change.taken[BAD] - change.taken[GOOD]);
        double pooled = ((double)before.taken + (double)after.taken) / (n_good + n_bad);
        if (shift < MIN_CHANGE)
            continue;
        change.z = shift / sqrt(pooled * (1 - pooled) * (1 / n_good + 1 / n_bad));
        if (change.z >= MIN_Z)
            g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_changes);
    return changes;
}
