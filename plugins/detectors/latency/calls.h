/* The calls that have begun and not yet ended, by key. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

#define MAX_KEY_PARTS 4

struct key {
    uint64_t parts[MAX_KEY_PARTS];
};

struct call {
    struct key key;
    int64_t time;
    /* Most calls end within the batch that they began in, so the row is copied only if needed. */
    const struct pav_row *row;
    uint32_t batch_row;

    struct call *chained; /* In its bucket, newest first; or among the spare ones. */
    struct call **chained_from;
    GList by_age;
};

struct calls {
    const struct pav_host *host;
    struct call **buckets;
    size_t n_buckets;
    GQueue by_age; /* Oldest first. */
    struct call *spare;
};

void calls_init(struct calls *calls, const struct pav_host *host);
void calls_clear(struct calls *calls);
/* The newest with this key, or NULL. */
struct call *calls_find(const struct calls *calls, const struct key *key);
/* The caller sets its time and row. */
struct call *calls_add(struct calls *calls, const struct key *key);
void calls_remove(struct calls *calls, struct call *call);
void calls_remove_all(struct calls *calls);
