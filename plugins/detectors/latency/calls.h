/* The calls that have begun and not yet ended, by key. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

#define MAX_KEY_PARTS 4

struct key {
    uint64_t hash; /* Of the call's number and the parts; equal parts make it one to one. */
    uint64_t n_parts;
    uint64_t parts[MAX_KEY_PARTS];
};

static inline void key_start(struct key *key, uint64_t call)
{
    key->hash = call << 32;
    key->n_parts = 0;
}

static inline void key_append(struct key *key, uint64_t part)
{
    key->hash = (key->hash ^ key->hash >> 32 ^ part) * UINT64_C(0x9e3779b97f4a7c15);
    key->parts[key->n_parts++] = part;
}

static inline bool keys_equal(const struct key *left, const struct key *right)
{
    bool equal = left->hash == right->hash;
    for (size_t i = 0; equal && i < left->n_parts; i++)
        equal = left->parts[i] == right->parts[i];
    return equal;
}

struct call {
    struct key key;
    int64_t time;
    /* Most calls end within the batch that they began in, so the row is copied only if needed. */
    const struct pav_row *row;
    uint32_t batch_row;
    bool is_settled; /* `pending` has no more to say about it. */

    struct call *chained; /* In its bucket, newest first; or among the spare ones. */
    struct call **chained_from;
    GList by_age;
};

struct calls {
    const struct pav_host *host;
    struct call **buckets;
    size_t n_buckets;
    GQueue by_age;         /* Oldest first. */
    const GList *next_due; /* In that queue: all before it are settled. */
    struct call *spare;
};

void calls_init(struct calls *calls, const struct pav_host *host);
void calls_clear(struct calls *calls);
/* The newest with this key, or NULL. */
struct call *calls_find(const struct calls *calls, const struct key *key);
/* The caller sets the members that follow its key. */
struct call *calls_add(struct calls *calls, const struct key *key);
void calls_remove(struct calls *calls, struct call *call);
void calls_remove_all(struct calls *calls);
