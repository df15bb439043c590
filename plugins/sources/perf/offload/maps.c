#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "common/bpf/loader.h"
#include "sites.h"

enum { MAX_KEYS = 65536, MAX_UNREAD_CALLS = 1024, PATCH_RING_SIZE = 1024 * 1024 };

int maps_add(struct offload *offload, uint32_t type, const char *name, uint32_t key_size,
             uint32_t value_size, uint32_t n_entries)
{
    LIBBPF_OPTS(bpf_map_create_opts, options,
                .map_flags = type == BPF_MAP_TYPE_HASH    ? BPF_F_NO_PREALLOC
                             : type == BPF_MAP_TYPE_ARRAY ? BPF_F_MMAPABLE
                                                          : 0);
    int fd = bpf_map_create(type, name, key_size, value_size, n_entries, &options);
    if (fd >= 0)
        g_array_append_val(offload->descriptors, fd);
    return fd;
}

static bool add_shared(struct offload *offload)
{
    offload->shared_map = maps_add(offload, BPF_MAP_TYPE_ARRAY, "pavcore_shared", sizeof(uint32_t),
                                   sizeof *offload->shared, 1);
    if (offload->shared_map < 0)
        return false;
    void *shared = mmap(NULL, sizeof *offload->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                        offload->shared_map, 0);
    offload->shared = shared == MAP_FAILED ? NULL : shared;
    return offload->shared;
}

static bool add_outputs(struct offload *offload)
{
    const GArray *openings = offload->plan->openings;
    int n_cpus = libbpf_num_possible_cpus();
    if (n_cpus < 0) {
        errno = -n_cpus;
        return false;
    }
    for (guint i = 0; i < openings->len; i++) {
        struct opening *opening = &g_array_index(openings, struct opening, i);
        for (size_t output = 0; output < N_OUTPUTS; output++) {
            if (opening->channel != offload->outputs[output] || opening->holds_breakpoints)
                continue;
            opening->output_map = offload->output_maps[output] =
                maps_add(offload, BPF_MAP_TYPE_PERF_EVENT_ARRAY, "pavcore_output", sizeof(uint32_t),
                         sizeof(uint32_t), n_cpus);
            if (opening->output_map < 0)
                return false;
        }
    }
    return true;
}

static bool add_tally(struct offload *offload, const struct tally *tally)
{
    int *map = &offload->tally_maps[tally->n_key_words];
    if (tally->clauses->len > 0 && !*map)
        *map = maps_add(offload, BPF_MAP_TYPE_HASH, "pavcore_counts", tally->n_key_words * WORD,
                        sizeof(struct counts), MAX_KEYS);
    return *map >= 0;
}

static bool add_for_site(struct offload *offload, const struct site *site)
{
    if (site->has_pointees && !offload->unread_map) {
        offload->unread_map = maps_add(offload, BPF_MAP_TYPE_LRU_HASH, "pavcore_unread",
                                       sizeof(uint32_t), MAX_UNREAD_SIZE, MAX_UNREAD_CALLS);
        offload->patch_map =
            maps_add(offload, BPF_MAP_TYPE_RINGBUF, "pavcore_patches", 0, 0, PATCH_RING_SIZE);
    }
    return offload->unread_map >= 0 && offload->patch_map >= 0 &&
           add_tally(offload, &site->demand.tally);
}

static bool add_for_query(struct offload *offload, struct taken *taken)
{
    if (!offload->pair_counts_map)
        offload->pair_counts_map =
            maps_add(offload, BPF_MAP_TYPE_PERCPU_ARRAY, "pavcore_pairs", sizeof(uint32_t),
                     sizeof(struct pair_counts), MAX_TAKEN);
    taken->map = maps_add(offload, BPF_MAP_TYPE_HASH, "pavcore_calls", taken->n_key_words * WORD,
                          taken->value_size, taken->max_open);
    bool works = offload->pair_counts_map >= 0 && taken->map >= 0;
    FOR_EACH (const struct pairing, pairing, taken->pairings)
        works = works && add_tally(offload, &pairing->demand.tally);
    return works;
}

bool maps_open(struct offload *offload, GError **error)
{
    bool works = add_shared(offload) && add_outputs(offload);
    for (guint i = 0; i < offload->sites->len && works; i++)
        works = !offload->sites->pdata[i] || add_for_site(offload, offload->sites->pdata[i]);
    FOR_EACH (struct taken, taken, offload->taken)
        works = works && add_for_query(offload, taken);
    return works || ebpf_fail(error, "make a BPF map");
}

void maps_close(struct offload *offload)
{
    if (offload->shared)
        munmap(g_steal_pointer(&offload->shared), sizeof *offload->shared);
}
