#include "sieve.h"

/* A band that holds every value that passes the test; false if there is no useful one. */
static bool band_of_test(struct band *band, const struct channel *channel,
                         const struct pav_test *test)
{
    if ((test->value.kind != PAV_INT && test->value.kind != PAV_UINT) ||
        !word_locate(&band->word, channel, test->field))
        return false;
    int64_t bound = sieve_rank(test->value);
    bool has_neighbours = bound > INT64_MIN && bound < INT64_MAX;
    band->low = band->high = bound;
    switch (test->op) {
    case PAV_EQUAL:
        return true;
    case PAV_LESS:
    case PAV_LESS_EQUAL:
        band->low = INT64_MIN;
        band->high -= test->op == PAV_LESS && has_neighbours;
        return true;
    case PAV_GREATER:
    case PAV_GREATER_EQUAL:
        band->low += test->op == PAV_GREATER && has_neighbours;
        band->high = INT64_MAX;
        return true;
    default:
        return false;
    }
}

/* Any one test will do. A rule's own comes after those of its `where`, and as a rule passes less.
 */
static bool band_of_clause(struct band *band, const struct channel *channel,
                           const struct pav_clause *clause)
{
    for (uint64_t i = clause->n_tests; i-- > 0;)
        if (band_of_test(band, channel, &clause->tests[i]))
            return true;
    return false;
}

/* False if there is no room. */
static bool add_band(struct sieve *sieve, const struct band *added)
{
    for (struct band *band = sieve->bands; band < sieve->bands + sieve->n_bands; band++) {
        if (memcmp(&band->word, &added->word, sizeof band->word) == 0 && band->low <= added->high &&
            added->low <= band->high) {
            band->low = MIN(band->low, added->low);
            band->high = MAX(band->high, added->high);
            return true;
        }
    }
    if (sieve->n_bands == SIEVE_MAX_BANDS)
        return false;
    sieve->bands[sieve->n_bands++] = *added;
    sieve->min_size = MAX(sieve->min_size, word_end(added->word));
    return true;
}

struct sieve *sieve_new(const struct channel *channel)
{
    const struct pav_filter *rows = channel->event ? channel->event->rows : NULL;
    if (!channel->event || channel->calls || (rows && rows->n_clauses == 0))
        return NULL;
    struct sieve sieve = {.event = channel->event};
    for (uint32_t i = 0; rows && i < rows->n_clauses; i++) {
        struct band band;
        if (!band_of_clause(&band, channel, &rows->clauses[i]) || !add_band(&sieve, &band))
            return NULL;
    }
    return g_memdup2(&sieve, sizeof sieve);
}
