#include "stamps.h"

#include "common/output/hash.h"

#include <glib.h>
#include <stdbool.h>

enum { REMEMBERED = 1 << 16, SET_SIZE = 2 * REMEMBERED, MAX_SERIES = 1 << 16 };

/* Steps that are all taken, so that a burst can skip to their end at once. */
struct stretch {
    int64_t first;
    int64_t last;
};

struct series {
    uint64_t hash;
    int64_t highest; /* Every step above it is free. */
    struct stretch newest;
    struct stretch late; /* Of the points that come out of order. */
};

struct stamps {
    int64_t step;
    GHashTable *series;
    /* Hashes of series and step, in two sets: when one is full, the other is emptied. */
    uint64_t sets[2][SET_SIZE];
    unsigned current;
    unsigned count;
    /* The sets miss the cache, so the latest hashes wait in a ring until a late point needs them.
     */
    uint64_t waiting[REMEMBERED];
    uint64_t n_waiting;
    int64_t highest;
};

struct stamps *stamps_new(int64_t step)
{
    struct stamps *stamps = g_new0(struct stamps, 1);
    stamps->step = step;
    stamps->highest = INT64_MIN;
    stamps->series = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return stamps;
}

void stamps_free(struct stamps *stamps)
{
    g_hash_table_unref(stamps->series);
    g_free(stamps);
}

static uint64_t *find_place(uint64_t *set, uint64_t key)
{
    size_t at = (key >> 32) % SET_SIZE;
    while (set[at] != 0 && set[at] != key)
        at = (at + 1) % SET_SIZE;
    return &set[at];
}

/* Returns false if it was there already. */
static bool remember(struct stamps *stamps, uint64_t key)
{
    uint64_t *place = find_place(stamps->sets[stamps->current], key);
    if (*place != 0 || *find_place(stamps->sets[!stamps->current], key) != 0)
        return false;
    *place = key;
    if (++stamps->count == REMEMBERED) {
        stamps->current = !stamps->current;
        stamps->count = 0;
        memset(stamps->sets[stamps->current], 0, sizeof stamps->sets[0]);
    }
    return true;
}

/* Returns false if it was taken already. */
static bool take(struct stamps *stamps, struct series *series, int64_t step)
{
    uint64_t key = hash_number(hash_number(series->hash, step), 0) | 1;
    if (step > series->highest) {
        series->highest = step;
        stamps->highest = MAX(stamps->highest, step);
        stamps->waiting[stamps->n_waiting++ % REMEMBERED] = key;
        return true;
    }
    uint64_t end = stamps->n_waiting;
    for (uint64_t i = end - MIN(end, REMEMBERED); i < end; i++)
        remember(stamps, stamps->waiting[i % REMEMBERED]);
    stamps->n_waiting = 0;
    return remember(stamps, key);
}

static struct series *find_series(struct stamps *stamps, uint64_t hash)
{
    struct series *series = g_hash_table_lookup(stamps->series, &hash);
    if (!series) {
        if (g_hash_table_size(stamps->series) == MAX_SERIES)
            g_hash_table_remove_all(stamps->series);
        series = g_new(struct series, 1);
        *series =
            (struct series){hash, stamps->highest, {INT64_MIN, INT64_MIN}, {INT64_MIN, INT64_MIN}};
        g_hash_table_insert(stamps->series, &series->hash, series);
    }
    return series;
}

static int64_t skip(const struct stretch *stretch, int64_t step)
{
    return step >= stretch->first && step <= stretch->last ? stretch->last + 1 : step;
}

int64_t stamps_take(struct stamps *stamps, const char *name, size_t length, int64_t time)
{
    struct series *series = find_series(stamps, hash_bytes(0, name, length));
    int64_t wanted = time / stamps->step;
    int64_t step = wanted - 1;
    do
        step = skip(&series->newest, skip(&series->late, step + 1));
    while (!take(stamps, series, step));

    struct stretch *stretch = step < series->newest.first ? &series->late : &series->newest;
    if (wanted < stretch->first || wanted > stretch->last + 1)
        stretch->first = wanted;
    stretch->last = step;
    return step * stamps->step;
}
