/* A recording's stand-in for a kernel filter. It tells from a word or two that nobody wants a
 * sample, which is then counted where it lies, and is neither put in order nor decoded. */
#pragma once

#include "common/perf/word.h"

#define SIEVE_MAX_BANDS 8

/* Values of a field that somebody may want, both ends included. */
struct band {
    struct word word;
    int64_t low, high;
};

struct sieve {
    const struct pav_event *event;
    uint64_t n_rejected; /* For the user of the sieve to keep. */
    uint32_t min_size;
    uint32_t n_bands;
    struct band bands[SIEVE_MAX_BANDS];
};

/* To g_free. NULL if the demand for the channel's event allows no such test. */
struct sieve *sieve_new(const struct channel *channel);

/* Integers in their order, though the very largest become alike. */
static inline int64_t sieve_rank(struct pav_value integer)
{
    return integer.kind == PAV_UINT ? (int64_t)MIN(integer.as.u, INT64_MAX) : integer.as.i;
}

static inline bool sieve_rejects(const struct sieve *sieve, const uint8_t *record)
{
    if (record_size(record) < sieve->min_size)
        return false;
    for (const struct band *band = sieve->bands; band < sieve->bands + sieve->n_bands; band++) {
        int64_t rank = sieve_rank(word_read(band->word, record));
        if (rank >= band->low && rank <= band->high)
            return false;
    }
    return true;
}
