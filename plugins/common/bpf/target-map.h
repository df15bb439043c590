/* The one value of the array map that says which processes are the target's.
 *
 * It has a bit for each pid, so it is never full, and threads need no entry. A bit is written when
 * its pid is given out, and stays after the exit: what a process does while it dies is still its
 * own. */
#pragma once

#include <stdint.h>

enum {
    TARGET_MAX_PIDS = 1 << 22, /* The kernel's PID_MAX_LIMIT. */
    TARGET_MAX_CGROUP_DEPTH = 16,
    TARGET_CGROUP_NAME_WORDS = 32
};

struct pid_bitmap {
    uint64_t words[TARGET_MAX_PIDS / 64];
};

struct target_map {
    struct pid_bitmap members; /* By the host's pid, as from bpf_get_current_pid_tgid. */
    struct pid_bitmap local;   /* By the pid in pavcore's namespace. */
    /* Likewise, those that became members other than by a member's fork, until they are read. */
    struct pid_bitmap joined;

    /* pavcore's pid namespace, as the kernel's address and its depth; the host's has depth 0. */
    uint64_t pid_namespace;
    uint32_t pid_level;
    uint32_t own_pid;     /* The host's. */
    uint32_t command_pid; /* In pavcore's namespace. It joins at its exec. */
    uint32_t takes_descendants;
    uint64_t n_joined;
    uint64_t rings_for_all; /* The bell rings at each fork and exec too, not only at a join. */

    /* A cgroup is known by its path, as a service that restarts gets a new one. The path starts at
     * the cgroup with this id; 0 if the target is no cgroup. The names are padded with zeroes. */
    uint64_t cgroup_base;
    uint64_t cgroup_depth;
    uint64_t cgroup_names[TARGET_MAX_CGROUP_DEPTH][TARGET_CGROUP_NAME_WORDS];
};

static inline int pid_bitmap_has(const struct pid_bitmap *bitmap, uint32_t pid)
{
    uint64_t word = *(const volatile uint64_t *)&bitmap->words[pid % TARGET_MAX_PIDS / 64];
    return word >> pid % 64 & 1;
}

static inline void pid_bitmap_put(struct pid_bitmap *bitmap, uint32_t pid, int value)
{
    uint64_t *word = &bitmap->words[pid % TARGET_MAX_PIDS / 64];
    uint64_t bit = (uint64_t)1 << pid % 64;
    if (value)
        __sync_fetch_and_or(word, bit);
    else
        __sync_fetch_and_and(word, ~bit);
}
