/* The target set, for a BPF program whose object has been given to target_set_share. */
#pragma once

#include "kernel.bpf.h"
#include "target-map.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct target_map));
} pavcore_target SEC(".maps"); /* NOLINT(misc-definitions-in-headers) */

/* Never NULL, but the verifier wants that tested. */
static inline struct target_map *target_map(void)
{
    uint32_t first = 0;
    return bpf_map_lookup_elem(&pavcore_target, &first);
}

/* Takes the host's pid of a process. */
static inline bool target_has(uint32_t pid)
{
    const struct target_map *target = target_map();
    return target && pid_bitmap_has(&target->members, pid);
}

static inline bool target_has_current(void)
{
    return target_has(bpf_get_current_pid_tgid() >> 32);
}

static inline struct upid *pid_at_level(struct pid *pid, uint32_t level)
{
    return (struct upid *)((char *)pid->numbers + level * bpf_core_type_size(struct upid));
}

/* A thread's id in pavcore's pid namespace, or 0 if it is outside. */
static inline int32_t target_local_tid(struct task_struct *task)
{
    const struct target_map *target = target_map();
    if (!target || target->pid_level == 0)
        return BPF_CORE_READ(task, pid);
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    if (BPF_CORE_READ(pid, level) < target->pid_level)
        return 0;
    struct upid *local = pid_at_level(pid, target->pid_level);
    return (uint64_t)BPF_CORE_READ(local, ns) == target->pid_namespace ? BPF_CORE_READ(local, nr)
                                                                       : 0;
}

/* Likewise for its process. */
static inline int32_t target_local_pid(struct task_struct *task)
{
    return target_local_tid(BPF_CORE_READ(task, group_leader));
}
