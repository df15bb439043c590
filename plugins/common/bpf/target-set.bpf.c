/* Keeps the target set up as processes are born, start their program, and change their cgroup. */
#include "target.bpf.h"

enum { MAX_CGROUP_LEVELS = 64, MAX_GENERATIONS = 64 };

struct bpf_iter__task {
    void *meta;
    struct task_struct *task;
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} pavcore_bell SEC(".maps");

/* If it is full, the reader has reason enough to wake. */
static void ring_bell(void)
{
    uint64_t nothing = 0;
    bpf_ringbuf_output(&pavcore_bell, &nothing, sizeof nothing, 0);
}

static void put(struct target_map *target, struct task_struct *leader, bool is_member)
{
    uint32_t pid = BPF_CORE_READ(leader, pid), local = target_local_tid(leader);
    is_member &= pid != target->own_pid;
    pid_bitmap_put(&target->members, pid, is_member);
    if (local)
        pid_bitmap_put(&target->local, local, is_member);
}

static bool has(const struct target_map *target, struct task_struct *task)
{
    return pid_bitmap_has(&target->members, BPF_CORE_READ(task, tgid));
}

/* Functions that are not static are verified once, rather than at each turn of their caller's loop.
 * They take only numbers. */
__noinline int is_or_descends_from(uint64_t address, uint32_t pid)
{
    struct task_struct *task = (struct task_struct *)address;
    for (int i = 0; i < MAX_GENERATIONS; i++) {
        uint32_t ancestor = BPF_CORE_READ(task, tgid);
        if (ancestor == pid || ancestor == 0)
            return ancestor == pid;
        task = BPF_CORE_READ(task, real_parent);
    }
    return false;
}

/* pavcore may be in the cgroup that it watches, and with it the commands that it runs. */
static void join(struct target_map *target, struct task_struct *leader)
{
    if (has(target, leader) || BPF_CORE_READ(leader, pid) == target->own_pid ||
        (target->cgroup_base &&
         is_or_descends_from((uint64_t)BPF_CORE_READ(leader, real_parent), target->own_pid)))
        return;
    put(target, leader, true);
    pid_bitmap_put(&target->joined, target_local_tid(leader), true);
    __sync_fetch_and_add(&target->n_joined, 1);
    ring_bell();
}

/* ---- Cgroups --------------------------------------------------------------------------------- */

static struct cgroup *cgroup_parent(struct cgroup *cgroup)
{
    return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

__noinline int cgroup_is_called(uint64_t address, uint32_t depth)
{
    const struct target_map *target = target_map();
    if (!target || depth >= TARGET_MAX_CGROUP_DEPTH)
        return false;
    uint64_t name[TARGET_CGROUP_NAME_WORDS] = {0}, difference = 0;
    struct cgroup *cgroup = (struct cgroup *)address;
    bpf_probe_read_kernel_str(name, sizeof name, BPF_CORE_READ(cgroup, kn, name));
    for (int i = 0; i < TARGET_CGROUP_NAME_WORDS; i++)
        difference |= name[i] ^ target->cgroup_names[depth][i];
    return difference == 0;
}

/* -1 if the cgroup is not below the base. */
__noinline int cgroup_level_of_base(uint64_t address, uint64_t base)
{
    struct cgroup *cgroup = (struct cgroup *)address;
    for (int i = 0; i < MAX_CGROUP_LEVELS && cgroup; i++, cgroup = cgroup_parent(cgroup))
        if (BPF_CORE_READ(cgroup, kn, id) == base)
            return BPF_CORE_READ(cgroup, level);
    return -1;
}

static bool is_in_cgroup(const struct target_map *target, struct cgroup *cgroup)
{
    int base_level = cgroup_level_of_base((uint64_t)cgroup, target->cgroup_base);
    if (base_level < 0 || BPF_CORE_READ(cgroup, level) - base_level < target->cgroup_depth)
        return false;
    for (int i = 0; i < MAX_CGROUP_LEVELS; i++, cgroup = cgroup_parent(cgroup)) {
        uint32_t depth = BPF_CORE_READ(cgroup, level) - base_level;
        if (depth == 0)
            return true;
        if (depth <= target->cgroup_depth && !cgroup_is_called((uint64_t)cgroup, depth - 1))
            return false;
    }
    return false;
}

SEC("raw_tp/cgroup_attach_task")
int target_move(struct bpf_raw_tracepoint_args *context)
{
    struct target_map *target = target_map();
    struct cgroup *destination = (struct cgroup *)context->args[0];
    struct task_struct *task = (struct task_struct *)context->args[2];
    if (!target || BPF_CORE_READ(destination, root, hierarchy_id) != 0)
        return 0;
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    if (is_in_cgroup(target, task_cgroup(leader)))
        join(target, leader);
    else
        put(target, leader, false);
    return 0;
}

/* ---- Processes ------------------------------------------------------------------------------- */

/* This fires before the child first runs. A new thread only clears what its id meant before. */
static __always_inline int take_child(struct bpf_raw_tracepoint_args *context, bool by_cgroup)
{
    struct target_map *target = target_map();
    struct task_struct *child = (struct task_struct *)context->args[0];
    uint32_t parent = bpf_get_current_pid_tgid() >> 32;
    if (!target)
        return 0;
    bool may_be_member = BPF_CORE_READ(child, tgid) != parent && parent != target->own_pid;
    bool has_parent = pid_bitmap_has(&target->members, parent);
    bool is_member =
        may_be_member && (by_cgroup ? is_in_cgroup(target, task_cgroup(child)) : has_parent);
    put(target, child, is_member && has_parent);
    if (by_cgroup && is_member && !has_parent)
        join(target, child); /* As with CLONE_INTO_CGROUP. */
    else if (is_member && target->rings_for_all)
        ring_bell();
    return 0;
}

/* These are two, as the code for cgroups takes the verifier a tenth of pavcore's start-up. */
SEC("raw_tp/task_newtask")
int target_fork(struct bpf_raw_tracepoint_args *context)
{
    return take_child(context, false);
}

SEC("raw_tp/task_newtask")
int target_fork_in(struct bpf_raw_tracepoint_args *context)
{
    return take_child(context, true);
}

/* The held command is renamed by its exec, at the place where enable_on_exec takes effect. */
SEC("raw_tp/task_rename")
int target_exec(struct bpf_raw_tracepoint_args *context)
{
    struct target_map *target = target_map();
    struct task_struct *task = (struct task_struct *)context->args[0];
    if (target && target->command_pid && target_local_tid(task) == target->command_pid) {
        target->command_pid = 0;
        put(target, task, true);
    }
    return 0;
}

SEC("raw_tp/sched_process_exec")
int target_started(struct bpf_raw_tracepoint_args *context)
{
    const struct target_map *target = target_map();
    if (target && target->rings_for_all && target_has_current())
        ring_bell();
    return 0;
}

static bool descends_from_member(const struct target_map *target, struct task_struct *task)
{
    for (int i = 0; i < MAX_GENERATIONS; i++) {
        task = BPF_CORE_READ(task, real_parent);
        if (BPF_CORE_READ(task, tgid) == target->own_pid)
            return false;
        if (has(target, task))
            return true;
    }
    return false;
}

/* Finds the members among the processes that run already. */
SEC("iter/task")
int target_scan(struct bpf_iter__task *context)
{
    struct target_map *target = target_map();
    struct task_struct *task = context->task;
    if (!target || !task || BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid))
        return 0;
    if (target->cgroup_base ? is_in_cgroup(target, task_cgroup(task))
                            : pid_bitmap_has(&target->local, target_local_tid(task)) ||
                                  (target->takes_descendants && descends_from_member(target, task)))
        join(target, task);
    return 0;
}

/* pavcore runs this once, on itself. */
SEC("raw_tp")
int target_locate(void *context)
{
    struct target_map *target = target_map();
    struct task_struct *task = current_task();
    if (!target)
        return 0;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    target->pid_level = BPF_CORE_READ(pid, level);
    struct upid *local = pid_at_level(pid, target->pid_level);
    target->pid_namespace = (uint64_t)BPF_CORE_READ(local, ns);
    target->own_pid = BPF_CORE_READ(task, tgid);
    return 0;
}

/* For a software or hardware perf event. The answer affects that one event, unlike a tracepoint's,
 * where 0 would hide the occurrence from every perf user on the machine. */
SEC("perf_event")
int target_filter(void *context)
{
    return target_has_current();
}
