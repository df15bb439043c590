#include "census.h"

void census_init(struct census *census)
{
    *census = (struct census){
        .branches = g_array_new(FALSE, TRUE, sizeof(struct outcome_count)),
        .unprobed = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
    };
    tree_init(&census->tree);
}

void census_clear(struct census *census)
{
    tree_clear(&census->tree);
    g_clear_pointer(&census->branches, g_array_unref);
    g_clear_pointer(&census->unprobed, g_array_unref);
}

void census_reset(struct census *census)
{
    tree_reset(&census->tree);
    g_array_set_size(census->branches, 0);
    g_array_set_size(census->unprobed, 0);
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
