#include "census.h"

#include "detectors/relational/containers.h"
#include "detectors/relational/thresholds.h"

static guint site_hash(const void *key)
{
    const struct return_site *site = key;
    return hash_add(hash_add(site->caller, site->callee), site->offset);
}

static gboolean site_equal(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct return_site, calls)) == 0;
}

void census_init(struct census *census)
{
    *census = (struct census){
        .branches = g_array_new(FALSE, TRUE, sizeof(struct outcome_count)),
        .unprobed = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .sites = g_hash_table_new_full(site_hash, site_equal, g_free, NULL),
    };
    tree_init(&census->tree);
}

void census_clear(struct census *census)
{
    tree_clear(&census->tree);
    g_clear_pointer(&census->branches, g_array_unref);
    g_clear_pointer(&census->unprobed, g_array_unref);
    g_clear_pointer(&census->sites, g_hash_table_unref);
    g_clear_pointer(&census->arguments, g_free);
    g_clear_pointer(&census->build_id, g_free);
}

void census_reset(struct census *census)
{
    tree_reset(&census->tree);
    g_array_set_size(census->branches, 0);
    g_array_set_size(census->unprobed, 0);
    g_hash_table_remove_all(census->sites);
    census->events = census->lost = 0;
}

void census_add(struct census *census, const struct census *more)
{
    tree_merge(&census->tree, &more->tree, NULL);
    for (uint32_t i = 0; i < more->branches->len; i++) {
        census_branch(census, i)->taken += census_read_branch(more, i).taken;
        census_branch(census, i)->passed += census_read_branch(more, i).passed;
    }
    for (uint32_t i = 0; i < more->unprobed->len; i++)
        *census_unprobed(census, i) += census_read_unprobed(more, i);
    g_autoptr(GPtrArray) sites = table_values(more->sites);
    FOR_POINTERS (const struct return_site, site, sites)
        census_add_site(census, *site);
    census->events += more->events;
    census->lost += more->lost;
}

/* What rounding takes from one count goes to the next, so that many small ones keep their sum. */
static void thin_count(uint64_t *samples, double factor, double *carry)
{
    double exact = (double)*samples * factor + *carry;
    *samples = (uint64_t)exact;
    *carry = exact - (double)*samples;
}

void census_thin_samples(struct census *census, uint64_t period)
{
    if (census->sample_period == 0 || census->sample_period >= period)
        return;
    double factor = (double)census->sample_period / (double)period;
    double carry = 0;
    for (uint32_t i = 0; i < tree_size(&census->tree); i++)
        thin_count(&tree_at(&census->tree, i)->samples, factor, &carry);
    for (uint32_t i = 0; i < census->unprobed->len; i++)
        thin_count(census_unprobed(census, i), factor, &carry);
    census->sample_period = period;
}

void census_add_site(struct census *census, struct return_site site)
{
    struct return_site *known = g_hash_table_lookup(census->sites, &site);
    if (known)
        known->calls += site.calls;
    else
        g_hash_table_add(census->sites, g_memdup2(&site, sizeof site));
}

double census_calls_of(const struct census *census, uint32_t routine)
{
    double calls = 0;
    FOR_ELEMENTS (const struct context, context, census->tree.contexts)
        calls += context->routine == routine ? (double)context->calls : 0;
    return calls;
}

const struct return_site *census_find_site(const struct census *good, const struct census *bad,
                                           uint32_t caller, uint32_t callee)
{
    double scale = (census_calls_of(bad, caller) + 1) / (census_calls_of(good, caller) + 1);
    const struct return_site *best = NULL;
    double greatest = 0;
    g_autoptr(GPtrArray) sites = table_values(bad->sites);
    FOR_POINTERS (const struct return_site, site, sites) {
        if (site->caller != caller || site->callee != callee)
            continue;
        const struct return_site *before = g_hash_table_lookup(good->sites, site);
        /* Where none has grown, the busiest wins. */
        double extra = MAX((double)site->calls - (before ? scale * (double)before->calls : 0),
                           MIN_SHARE * (double)site->calls);
        if (extra > greatest) {
            best = site;
            greatest = extra;
        }
    }
    return best;
}

struct outcome_count *census_branch(struct census *census, uint32_t branch)
{
    if (branch >= census->branches->len)
        g_array_set_size(census->branches, branch + 1);
    return &g_array_index(census->branches, struct outcome_count, branch);
}

uint64_t *census_unprobed(struct census *census, uint32_t routine)
{
    if (routine >= census->unprobed->len)
        g_array_set_size(census->unprobed, routine + 1);
    return &g_array_index(census->unprobed, uint64_t, routine);
}

struct outcome_count census_read_branch(const struct census *census, uint32_t branch)
{
    if (branch >= census->branches->len)
        return (struct outcome_count){0};
    return g_array_index(census->branches, struct outcome_count, branch);
}

uint64_t census_read_unprobed(const struct census *census, uint32_t routine)
{
    return routine < census->unprobed->len ? g_array_index(census->unprobed, uint64_t, routine) : 0;
}
