/* How the programs of the kernel source write their records. The source gives them both maps. */
#pragma once

#include "common/bpf/target.bpf.h"
#include "records.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} pavcore_records SEC(".maps"); /* NOLINT(misc-definitions-in-headers) */

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct shared_state);
} pavcore_state SEC(".maps"); /* NOLINT(misc-definitions-in-headers) */

static inline struct shared_state *shared_state(void)
{
    uint32_t first = 0;
    return bpf_map_lookup_elem(&pavcore_state, &first);
}

static inline void count_loss(void)
{
    struct shared_state *state = shared_state();
    if (state)
        __sync_fetch_and_add(&state->lost, 1);
}

static inline bool is_long_enough(enum record_kind kind, int64_t duration)
{
    const struct shared_state *state = shared_state();
    return state && (!state->min_durations[kind] || duration >= state->min_durations[kind]);
}

static inline int32_t visible_id(struct task_struct *task)
{
    int32_t local = target_local_tid(task);
    return local ? local : -BPF_CORE_READ(task, pid);
}

static inline void describe_owner(struct owner *owner, struct task_struct *task)
{
    owner->pid = visible_id(BPF_CORE_READ(task, group_leader));
    owner->tid = visible_id(task);
    struct cgroup *cgroup = task_cgroup(task);
    owner->cgroup = BPF_CORE_READ(cgroup, kn, id);
    bpf_core_read(owner->comm, sizeof owner->comm, &task->comm);
}

/* NULL if the ring is full. The owner, and all after the head, are left to fill in. */
static __always_inline void *begin_record(enum record_kind kind, uint64_t size, int64_t time,
                                          int64_t duration)
{
    struct record *record = bpf_ringbuf_reserve(&pavcore_records, size, 0);
    if (!record) {
        count_loss();
        return NULL;
    }
    record->kind = kind;
    record->cpu = (int32_t)bpf_get_smp_processor_id();
    record->time = time;
    record->duration = duration;
    return record;
}

/* The reader comes by itself at intervals. Waking it for each record would add to the very waits
 * that are being measured. */
static inline void end_record(void *record)
{
    bool is_filling = bpf_ringbuf_query(&pavcore_records, BPF_RB_AVAIL_DATA) >
                      bpf_ringbuf_query(&pavcore_records, BPF_RB_RING_SIZE) / 4;
    bpf_ringbuf_submit(record, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static inline int64_t now(void)
{
    return (int64_t)bpf_ktime_get_ns();
}
