/* A chained hash table whose entries are used again, so that a pair allocates nothing. GHashTable
 * would not do: recursion needs several entries with one key. */
#include "calls.h"

enum { FIRST_N_BUCKETS = 256 };

void calls_init(struct calls *calls, const struct pav_host *host)
{
    *calls = (struct calls){host, g_new0(struct call *, FIRST_N_BUCKETS), FIRST_N_BUCKETS};
}

void calls_remove_all(struct calls *calls)
{
    while (calls->by_age.head)
        calls_remove(calls, calls->by_age.head->data);
}

void calls_clear(struct calls *calls)
{
    calls_remove_all(calls);
    for (struct call *call; (call = calls->spare); g_free(call))
        calls->spare = call->chained;
    g_free(calls->buckets);
}

static struct call **bucket_of(const struct calls *calls, const struct key *key)
{
    return &calls->buckets[key->hash >> 32 & (calls->n_buckets - 1)];
}

struct call *calls_find(const struct calls *calls, const struct key *key)
{
    struct call *call = *bucket_of(calls, key);
    while (call && !keys_equal(&call->key, key))
        call = call->chained;
    return call;
}

static void chain(struct calls *calls, struct call *call)
{
    struct call **bucket = bucket_of(calls, &call->key);
    call->chained = *bucket;
    call->chained_from = bucket;
    if (*bucket)
        (*bucket)->chained_from = &call->chained;
    *bucket = call;
}

static void grow(struct calls *calls)
{
    g_free(calls->buckets);
    calls->n_buckets *= 2;
    calls->buckets = g_new0(struct call *, calls->n_buckets);
    for (const GList *link = calls->by_age.head; link; link = link->next)
        chain(calls, link->data);
}

struct call *calls_add(struct calls *calls, const struct key *key)
{
    if (calls->by_age.length >= calls->n_buckets)
        grow(calls);
    struct call *call = calls->spare ? calls->spare : g_new0(struct call, 1);
    calls->spare = call->chained;
    call->key = *key;
    call->by_age.data = call;
    if (!calls->next_due)
        calls->next_due = &call->by_age;
    chain(calls, call);
    g_queue_push_tail_link(&calls->by_age, &call->by_age);
    return call;
}

void calls_remove(struct calls *calls, struct call *call)
{
    *call->chained_from = call->chained;
    if (call->chained)
        call->chained->chained_from = call->chained_from;
    if (calls->next_due == &call->by_age)
        calls->next_due = call->by_age.next;
    g_queue_unlink(&calls->by_age, &call->by_age);
    g_clear_pointer(&call->row, calls->host->row_unref);
    call->chained = calls->spare;
    calls->spare = call;
}
