/* kernel:runqueue: from the moment that a thread could run until it does. Both ends fire in other
 * tasks, so it is the thread that they name which is tested. A kernel may skip either end, which
 * shows when the thread's next step does not follow from its last. */
#include "output.bpf.h"

enum { MAX_THREADS = 65536, TASK_RUNNING = 0, TASK_DEAD = 0x80 };

struct task_struct___scheduling {
    unsigned int __state; /* NOLINT(bugprone-reserved-identifier) */
} RELOCATED;

enum phase {
    UNKNOWN,
    RUNNING,
    ASLEEP,
    WOKEN,
    PREEMPTED,
    PERHAPS_WOKEN, /* A thread that is on its way to sleep is woken while it still runs. */
};

struct thread {
    int64_t since;
    enum phase phase;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_THREADS);
    __type(key, uint64_t); /* The task's address. */
    __type(value, struct thread);
} threads SEC(".maps");

static bool is_member(uint64_t address)
{
    struct task_struct *task = (struct task_struct *)address;
    uint32_t pid = BPF_CORE_READ(task, tgid);
    return pid && target_has(pid); /* The idle tasks have pid 0. */
}

/* NULL if the map is full. */
static struct thread *find_thread(uint64_t task)
{
    struct thread *thread = bpf_map_lookup_elem(&threads, &task);
    if (thread)
        return thread;
    struct thread fresh;
    __builtin_memset(&fresh, 0, sizeof fresh);
    bpf_map_update_elem(&threads, &task, &fresh, BPF_NOEXIST);
    return bpf_map_lookup_elem(&threads, &task);
}

/* It cannot have been longer than the time since the thread's last step. */
static void count_skipped_wait(const struct thread *thread, int64_t time)
{
    if (is_long_enough(RECORD_RUNQUEUE, time - thread->since))
        count_loss();
}

static void leave_cpu(uint64_t task, bool is_preempted, int64_t time)
{
    struct thread *thread = find_thread(task);
    const struct shared_state *shared = shared_state();
    if (!thread || !shared)
        return;
    if (thread->phase == ASLEEP || thread->phase == WOKEN || thread->phase == PREEMPTED)
        count_skipped_wait(thread, time);
    unsigned int state = BPF_CORE_READ((struct task_struct___scheduling *)task, __state);
    thread->since = time;
    if (is_preempted || state == TASK_RUNNING)
        thread->phase = PREEMPTED;
    else if (state == TASK_DEAD)
        bpf_map_delete_elem(&threads, &task);
    else
        thread->phase = shared->sees_wakeups ? ASLEEP : UNKNOWN;
}

static void report_wait(uint64_t task, const struct thread *thread, int64_t time)
{
    int64_t duration = time - thread->since;
    if (!is_long_enough(RECORD_RUNQUEUE, duration))
        return;
    struct runqueue_record *record = begin_record(RECORD_RUNQUEUE, sizeof *record, time, duration);
    if (!record)
        return;
    describe_owner(&record->head.owner, (struct task_struct *)task);
    record->was_preempted = thread->phase == PREEMPTED;
    end_record(record);
}

static void take_cpu(uint64_t task, int64_t time)
{
    struct thread *thread = find_thread(task);
    if (!thread) {
        count_loss();
        return;
    }
    if (thread->phase == RUNNING || thread->phase == ASLEEP)
        count_skipped_wait(thread, time);
    else if (thread->phase != UNKNOWN)
        report_wait(task, thread, time);
    thread->since = time;
    thread->phase = RUNNING;
}

/* Attached first, so that no wait begins whose end is not seen. */
SEC("raw_tp/sched_switch")
int runqueue_switch(struct bpf_raw_tracepoint_args *context)
{
    uint64_t previous = context->args[1], next = context->args[2];
    if (is_member(previous))
        leave_cpu(previous, (bool)context->args[0], now());
    if (is_member(next))
        take_cpu(next, now());
    return 0;
}

SEC("raw_tp/sched_wakeup")
int runqueue_wake(struct bpf_raw_tracepoint_args *context)
{
    if (!is_member(context->args[0]))
        return 0;
    struct thread *thread = find_thread(context->args[0]);
    struct shared_state *shared = shared_state();
    if (shared && !shared->sees_wakeups)
        shared->sees_wakeups = true;
    /* A thread that was preempted on its way to sleep is woken while it waits already. */
    if (!thread || thread->phase == PREEMPTED)
        return 0;
    int64_t time = now();
    if (thread->phase == WOKEN)
        count_skipped_wait(thread, time);
    thread->since = time;
    thread->phase = thread->phase == ASLEEP || thread->phase == WOKEN ? WOKEN : PERHAPS_WOKEN;
    return 0;
}

SEC("raw_tp/sched_wakeup_new")
int runqueue_birth(struct bpf_raw_tracepoint_args *context)
{
    /* An entry that is there is of a task that left the target, and then died. */
    struct thread *thread = is_member(context->args[0]) ? find_thread(context->args[0]) : NULL;
    if (thread) {
        thread->since = now();
        thread->phase = WOKEN;
    }
    return 0;
}
