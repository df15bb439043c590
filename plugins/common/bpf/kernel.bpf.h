/* What every BPF program includes first: libbpf's helpers, and the kernel's structures. Only the
 * members in use are declared, and libbpf finds their offsets in the running kernel's BTF. A
 * program that needs more declares a flavour of its own, such as `struct task_struct___scheduling`.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

/* The helpers that read memory refuse a program whose licence does not go with the GPL. */
char LICENSE[] SEC("license") = "Dual MIT/GPL"; /* NOLINT(misc-definitions-in-headers) */

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct kernfs_node {
    const char *name;
    uint64_t id;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup_root {
    int hierarchy_id;
} RELOCATED;

struct cgroup {
    struct cgroup_subsys_state self;
    int level;
    struct kernfs_node *kn;
    struct cgroup_root *root;
} RELOCATED;

struct css_set {
    struct cgroup *dfl_cgrp;
} RELOCATED;

struct task_struct {
    int pid, tgid; /* The host's ids of the thread, and of its process. */
    char comm[16];
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct css_set *cgroups;
} RELOCATED;

static inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

/* In the v2 hierarchy. */
static inline struct cgroup *task_cgroup(struct task_struct *task)
{
    return BPF_CORE_READ(task, cgroups, dfl_cgrp);
}
