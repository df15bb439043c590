/* Looks after the tables in which the kernel keeps the calls that have begun. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "view.h"

struct open_call {
    uint64_t key[MAX_PAIR_KEY_WORDS];
    struct pair_prefix prefix;
    uint8_t record[];
};

static int compare_ages(const void *left, const void *right)
{
    int64_t a = (*(struct open_call *const *)left)->prefix.began;
    int64_t b = (*(struct open_call *const *)right)->prefix.began;
    return (a > b) - (a < b);
}

/* Oldest first. The walk starts again if its key is deleted, so it may meet a call twice. */
static GPtrArray *list_calls(const struct taken *taken)
{
    GPtrArray *calls = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autofree struct open_call *call = g_malloc0(sizeof *call + taken->value_size);
    for (uint64_t step = 0;
         step < UINT64_C(4) * taken->max_open &&
         bpf_map_get_next_key(taken->map, step ? call->key : NULL, call->key) == 0;
         step++)
        if (bpf_map_lookup_elem(taken->map, call->key, &call->prefix) == 0 && call->prefix.began &&
            g_hash_table_add(seen, g_bytes_new(call->key, sizeof call->key)))
            g_ptr_array_add(calls, g_memdup2(call, sizeof *call + call->prefix.size));
    g_ptr_array_sort(calls, compare_ages);
    return calls;
}

static void add_to(const struct taken *taken, const char *counter, uint64_t amount)
{
    struct pav_instance *detector = taken->query->instance;
    pav_count(detector->host->counter(detector, counter), amount);
}

/* Calls that throw, or whose thread dies, never end. */
static void forget_oldest(struct taken *taken)
{
    if (!taken->was_full)
        pav_log(
            taken->query->instance, PAV_LOG_WARNING,
            "calls are lost, as the kernel had no room for more; if %u may be open at once, set "
            "latency.max-open higher",
            taken->max_open);
    taken->was_full = true;
    g_autoptr(GPtrArray) calls = list_calls(taken);
    guint count = calls->len >= taken->max_open / 2 ? (calls->len + 1) / 2 : 0;
    for (guint i = 0; i < count; i++)
        bpf_map_delete_elem(taken->map, ((struct open_call *)calls->pdata[i])->key);
    add_to(taken, "forgotten-beginnings", count);
}

void open_calls_update(struct offload *offload, struct taken *taken)
{
    int n_cpus = libbpf_num_possible_cpus();
    g_autofree struct pair_counts *each = g_new0(struct pair_counts, n_cpus);
    struct pair_counts all = {0};
    if (bpf_map_lookup_elem(offload->pair_counts_map, &(uint32_t){taken->number}, each) != 0)
        return;
    for (int i = 0; i < n_cpus; i++) {
        all.n_dropped += each[i].n_dropped;
        all.n_unpaired += each[i].n_unpaired;
        all.n_lost += each[i].n_lost;
    }
    samples_count_pairs(offload, taken->pairings->pdata[0],
                        all.n_dropped - taken->reported.n_dropped);
    add_to(taken, "pairs", all.n_dropped - taken->reported.n_dropped);
    add_to(taken, "unpaired-events", all.n_unpaired - taken->reported.n_unpaired);
    samples_count(offload, ((struct pairing *)taken->pairings->pdata[0])->end, taken,
                  all.n_unpaired - taken->reported.n_unpaired);
    if (all.n_lost > taken->reported.n_lost) {
        struct pav_instance *self = offload->plan->self;
        self->host->lose_for(self, taken->query, offload->plan->stream->now,
                             all.n_lost - taken->reported.n_lost);
        forget_oldest(taken);
    }
    taken->reported = all;
}

void open_calls_give_back(struct offload *offload, struct taken *taken)
{
    if (taken->given_back_at)
        return;
    taken->given_back_at = pav_now();
    __atomic_store_n(&offload->shared->is_given_back[taken->number], true, __ATOMIC_SEQ_CST);
}

static int32_t local_id(struct stream *stream, uint32_t host_id)
{
    return stream->pids.kind == NAMESPACE_HOST
               ? (int32_t)host_id
               : threads_local_tid(&stream->threads, (int32_t)host_id);
}

static void emit_beginning(struct offload *offload, const struct taken *taken,
                           const struct open_call *call)
{
    struct stream *stream = offload->plan->stream;
    struct header header;
    memcpy(&header, call->record, sizeof header);
    struct site *site = offload->sites->pdata[header.site];
    struct sample_head head = {
        .header = {PERF_RECORD_SAMPLE, .size = sizeof head + call->prefix.size},
        .pid = local_id(stream, call->prefix.host_pid),
        .tid = local_id(stream, header.host_tid),
        .cpu = call->prefix.cpu,
        .record_size = call->prefix.size};
    g_autofree uint8_t *sample = g_malloc(head.header.size);
    memcpy(mempcpy(sample, &head, sizeof head), call->record, call->prefix.size);
    rows_add(&stream->rows, site_channel(offload, site, taken, OUTPUT_MADE_UP), sample, NULL,
             MIN(call->prefix.began, stream->now));
    rows_flush(&stream->rows);
    samples_count(offload, site, taken, 1);
}

void open_calls_hand_over(struct offload *offload, struct taken *taken)
{
    struct pav_instance *self = offload->plan->self;
    g_autoptr(GPtrArray) calls = list_calls(taken);
    rows_flush(&offload->plan->stream->rows);
    FOR_EACH (const struct open_call, call, calls)
        emit_beginning(offload, taken, call);
    self->host->take(self, taken->query, false);
    taken->given_back_at = INT64_MAX;
}
