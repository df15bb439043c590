/* Follows the target's threads through the scheduler, and reports their long waits and a sample of
 * their short ones.
 *
 * Whether a wait is long is known only at its end, and by then another address space is current.
 * So the part of the user stack that is in use is copied into a map whenever a thread leaves a CPU,
 * which is cheap. Only for the waits that are reported is the kernel's
 * stack unwound, and anything sent to pavcore.
 *
 * Of a task outside the target nothing is kept, unless it wakes one of the target's threads or
 * trades a CPU with it. Even then, one outside pavcore's pid namespace is not named. */
#include <linux/perf_event.h>

#include "common/bpf/target.bpf.h"
#include "common/walkers/requests.bpf.h"
#include "timeline-record.h"

enum {
    TASK_DEAD = 0x80,
    /* Stacks are rationed on each CPU. Waits of each class are eight times as long as those of the
     * class before, and have a ration of their own: a flood of short ones costs no long one. */
    N_CLASSES = 4,
    BURST = 500000000,
};

struct cfs_rq {
    int throttle_count;
} RELOCATED;

struct sched_entity {
    struct cfs_rq *cfs_rq;
} RELOCATED;

struct mm_struct {
    unsigned long start_stack;
} RELOCATED;

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
    struct {
        unsigned long tp_value;
    } RELOCATED uw;
#define THREAD_POINTER uw.tp_value
#else
    unsigned long fsbase;
#define THREAD_POINTER fsbase
#endif
} RELOCATED;

struct task_struct___scheduled {
    unsigned int __state; /* NOLINT(bugprone-reserved-identifier) */
    unsigned in_iowait : 1;
    struct sched_entity se;
    struct mm_struct *mm;
    struct thread_struct thread;
} RELOCATED;

struct bpf_iter__task {
    void *meta;
    struct task_struct *task;
} RELOCATED;

/* A thread that had the CPU which another wanted. */
struct rival {
    int32_t tid;
    char comm[16];
};

struct life {
    int64_t left;        /* When it left the CPU; 0 while it runs. */
    int64_t woken;       /* When it became runnable; 0 while it is blocked. */
    int64_t woken_early; /* When a wake-up last found it still on its CPU. */
    int64_t unreported;  /* The sum of short waits. */
    int64_t reported;    /* The `left` of the last wait that was reported as open. */
    uint32_t copy_size;
    uint32_t flags;
    struct rival successor; /* If it was preempted. */
    int64_t successor_turn; /* How long that kept the CPU. */
    bool gets_stacks;       /* That was settled when it was woken. */
    bool was_found;
};

struct cpu {
    int64_t switched;
    uint32_t preempted;             /* The thread of the target that was, at that switch; or 0. */
    int64_t spent_until[N_CLASSES]; /* Each stack moves its class's time on. */
};

const volatile struct recorder_settings settings;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, RECORDER_SHARED_WORDS);
    __type(key, uint32_t);
    __type(value, int64_t);
} shared SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, RECORDER_MAX_THREADS);
    __type(key, uint32_t);
    __type(value, struct life);
} lives SEC(".maps");

/* The values of these two have settings.copy_size bytes. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, RECORDER_MAX_COPIES);
    __uint(key_size, sizeof(uint32_t));
} copies SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
} empty_copy SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct cpu);
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RECORDER_RING_SIZE);
} records SEC(".maps");

WALK_CALLS(perf_event, PERF_EVENT)

static __always_inline struct task_struct___scheduled *scheduled(struct task_struct *task)
{
    return (void *)task;
}

static __always_inline void *only_value(void *map)
{
    uint32_t first = 0;
    return bpf_map_lookup_elem(map, &first);
}

static __always_inline int64_t *shared_word(uint32_t which)
{
    return bpf_map_lookup_elem(&shared, &which);
}

static __always_inline void count_loss(void)
{
    int64_t *count = shared_word(RECORDER_LOST);
    if (count)
        __sync_fetch_and_add(count, 1);
}

static __always_inline struct life *find_life(struct task_struct *task)
{
    uint32_t tid = task->pid;
    return bpf_map_lookup_elem(&lives, &tid);
}

static __always_inline struct life *add_life(struct task_struct *task)
{
    uint32_t tid = task->pid;
    struct life life = {0};
    if (bpf_map_update_elem(&lives, &tid, &life, BPF_NOEXIST) != 0)
        count_loss();
    return find_life(task);
}

/* ---- Stacks ---------------------------------------------------------------------------------- */

/* How much of the stack is in use. The main thread's ends below its arguments, and that of a thread
 * from the C library at its thread pointer. */
static __always_inline uint64_t measure_stack(struct task_struct *task, uint64_t sp)
{
    uint64_t size = settings.copy_size;
    uint64_t to_arguments = scheduled(task)->mm->start_stack - sp;
    uint64_t to_thread_pointer = scheduled(task)->thread.THREAD_POINTER - sp;
    size = to_arguments < size ? to_arguments : size;
    return to_thread_pointer < size ? to_thread_pointer : size;
}

/* Returns how much it could read: a page that is absent cuts the copy short. It is not inlined, as
 * the verifier of Linux 6.1 loses the bound of a size that has been spilled. */
static __noinline uint32_t read_stack(char *copy, uint64_t sp, uint64_t size)
{
    for (int try = 0; try < RECORDER_MAX_PAGES; try++) {
        barrier_var(size);
        if (size > settings.copy_size)
            return 0;
        if (bpf_probe_read_user(copy, size, (void *)sp) == 0)
            return size;
        size = ((sp + size - 1) & -RECORDER_PAGE) - sp;
    }
    return 0;
}

/* For the current task. Returns the size of the copy. */
static __always_inline uint32_t copy_stack(struct task_struct *task)
{
    if (!scheduled(task)->mm)
        return 0;
    uint32_t tid = task->pid;
    char *copy = bpf_map_lookup_elem(&copies, &tid);
    void *empty = copy ? NULL : only_value(&empty_copy);
    if (empty && bpf_map_update_elem(&copies, &tid, empty, BPF_NOEXIST) == 0)
        copy = bpf_map_lookup_elem(&copies, &tid);
    uint64_t sp = 0;
    bpf_probe_read_kernel(&sp, sizeof sp, (char *)bpf_task_pt_regs(task) + settings.sp_offset);
    return copy && sp ? read_stack(copy, sp, measure_stack(task, sp)) : 0;
}

static __always_inline bool take_ration(struct cpu *cpu, int64_t length, int64_t now)
{
    enum { SHORT_COST = 8000000, COST = 1000000 };
    int64_t *spent_until = &cpu->spent_until[3];
    if (length < 8 * TIMELINE_LONG_WAIT)
        spent_until = &cpu->spent_until[0];
    else if (length < 8 * 8 * TIMELINE_LONG_WAIT)
        spent_until = &cpu->spent_until[1];
    else if (length < 8 * 8 * 8 * TIMELINE_LONG_WAIT)
        spent_until = &cpu->spent_until[2];
    if (*spent_until > now + BURST)
        return false;
    *spent_until = (*spent_until > now ? *spent_until : now) +
                   (length < 8 * TIMELINE_LONG_WAIT ? SHORT_COST : COST);
    return true;
}

/* ---- Records --------------------------------------------------------------------------------- */

#define HEAD_SIZE __builtin_offsetof(struct recorder_record, chain_size)

/* The record so far; only its first HEAD_SIZE bytes exist. */
struct head {
    uint64_t words[HEAD_SIZE / sizeof(uint64_t)];
};

static __always_inline struct recorder_record *describe(struct head *head, struct task_struct *task,
                                                        enum recorder_kind kind, int64_t now)
{
    struct recorder_record *record = (void *)head;
    record->type = PERF_RECORD_SAMPLE;
    record->size = HEAD_SIZE;
    record->id = settings.id;
    record->pid = target_local_pid(task);
    record->tid = target_local_tid(task);
    record->time = now;
    record->cpu = bpf_get_smp_processor_id();
    record->kind = kind;
    if (record->tid > 0)
        bpf_probe_read_kernel(record->comm, sizeof record->comm, task->comm);
    return record;
}

/* pavcore looks many times a second anyway, so it is never woken. */
static __always_inline void send(struct head *head)
{
    if (bpf_ringbuf_output(&records, head, sizeof *head, BPF_RB_NO_WAKEUP) != 0)
        count_loss();
}

struct stack_request {
    void *context; /* The program's, if the task is the current one; else NULL. */
    uint32_t copy_size;
    bool with_user;
    bool was_found;
};

/* Stacks leave a quarter of the ring to the records that keep the time right. */
static __always_inline void send_with_stack(struct head *head, struct task_struct *task,
                                            struct stack_request request, bool is_current)
{
    uint32_t tid = task->pid;
    void *copy = bpf_map_lookup_elem(&copies, &tid);
    uint64_t copy_size = copy ? request.copy_size & ~7 : 0;
    barrier_var(copy_size);
    if (copy_size > settings.copy_size ||
        bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RECORDER_RING_SIZE / 4 * 3) {
        send(head);
        return;
    }
    struct bpf_dynptr space;
    bpf_ringbuf_reserve_dynptr(&records, sizeof(struct recorder_record) + copy_size, 0, &space);
    struct recorder_record *record = bpf_dynptr_data(&space, 0, sizeof *record);
    if (!record) {
        bpf_ringbuf_discard_dynptr(&space, BPF_RB_NO_WAKEUP);
        count_loss();
        return;
    }
    *(struct head *)record = *head;
    record->size = sizeof *record + copy_size;
    long chain_size = is_current
                          ? bpf_get_stack(request.context, record->chain, sizeof record->chain, 0)
                          : bpf_get_task_stack(task, record->chain, sizeof record->chain, 0);
    record->chain_size = chain_size > 0 ? chain_size : 0;
    record->copy_size = copy_size;
    record->was_found = request.was_found;
    record->has_registers = request.with_user && scheduled(task)->mm &&
                            bpf_probe_read_kernel(record->registers, settings.registers_size,
                                                  (void *)bpf_task_pt_regs(task)) == 0;
    if (copy)
        bpf_dynptr_write(&space, sizeof *record, copy, copy_size, 0);
    bpf_ringbuf_submit_dynptr(&space, BPF_RB_NO_WAKEUP);
}

/* ---- Waits ----------------------------------------------------------------------------------- */

static __always_inline bool is_throttled(struct task_struct *task)
{
    if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
        return false;
    return scheduled(task)->se.cfs_rq->throttle_count > 0;
}

static __always_inline bool is_due(const struct life *life, int64_t length)
{
    return length >= TIMELINE_LONG_WAIT || life->unreported + length >= TIMELINE_WAIT_PERIOD;
}

static __always_inline void name_rival(struct rival *rival, struct task_struct *task)
{
    int32_t tid = target_local_tid(task);
    *rival = (struct rival){tid == 0 && task->pid != 0 ? -1 : tid};
    if (tid > 0)
        bpf_probe_read_kernel(rival->comm, sizeof rival->comm, task->comm);
}

/* Only two threads are known: the one that took the CPU, and the one that hands it back. Neither is
 * blamed if it has had the CPU only for a moment. */
static __always_inline void blame(struct recorder_record *record, const struct life *life,
                                  struct task_struct *previous, int64_t turn)
{
    struct rival rival = life->successor;
    if (turn > life->successor_turn)
        name_rival(&rival, previous);
    else
        turn = life->successor_turn;
    if (4 * turn < record->runnable && turn < 4 * TIMELINE_LONG_WAIT)
        rival = (struct rival){-1};
    record->other_tid = rival.tid;
    __builtin_memcpy(record->other_comm, rival.comm, sizeof rival.comm);
}

static __always_inline void time_successor(struct cpu *cpu, int64_t now)
{
    uint32_t tid = cpu->preempted;
    struct life *life = tid ? bpf_map_lookup_elem(&lives, &tid) : NULL;
    /* It may have gone on to another CPU meanwhile. */
    if (life && life->left == cpu->switched)
        life->successor_turn = now - cpu->switched;
    cpu->preempted = 0;
}

static __always_inline void leave(struct task_struct *task, struct task_struct *next,
                                  bool is_runnable, struct cpu *cpu, int64_t now)
{
    struct life *life = find_life(task);
    if (!life && !(life = add_life(task)))
        return;
    life->copy_size = copy_stack(task);
    walk_request(now);
    life->woken = is_runnable ? now : 0;
    if (is_runnable) {
        life->flags = WAIT_PREEMPTED | (is_throttled(task) ? WAIT_THROTTLED : 0);
        name_rival(&life->successor, next);
        cpu->preempted = task->pid;
    } else {
        life->flags = BPF_CORE_READ_BITFIELD_PROBED(scheduled(task), in_iowait) ? WAIT_FOR_DISK : 0;
    }
    life->successor_turn = 0;
    life->gets_stacks = life->was_found = false;
    life->left = now;
}

static __always_inline void come_back(struct task_struct *task, struct life *life,
                                      struct task_struct *previous, struct cpu *cpu, int64_t now)
{
    int64_t length = now - life->left, weight = length;
    /* With no wake-up since it left, that came while it was on its way out, or went unseen. */
    int64_t woken = life->woken                                           ? life->woken
                    : life->left - life->woken_early < TIMELINE_LONG_WAIT ? life->left
                                                                          : now;
    bool was_reported = life->reported == life->left;
    life->left = 0;
    if (!is_due(life, length) && !was_reported) {
        life->unreported += length;
        return;
    }
    if (length < TIMELINE_LONG_WAIT) {
        weight += life->unreported;
        life->unreported = 0;
    }

    struct head head = {0};
    struct recorder_record *record = describe(&head, task, RECORDER_WAIT, now);
    record->duration = length;
    record->runnable = now - woken;
    record->weight = weight;
    record->flags = life->flags;
    blame(record, life, previous, now - cpu->switched);
    if (life->was_found || !(life->gets_stacks || take_ration(cpu, length, now)))
        send(&head);
    else
        send_with_stack(&head, task, (struct stack_request){NULL, life->copy_size, true}, false);
}

static __always_inline void forget(struct task_struct *task)
{
    uint32_t tid = task->pid;
    bpf_map_delete_elem(&lives, &tid);
    bpf_map_delete_elem(&copies, &tid);
}

static __always_inline bool is_watched(struct task_struct *task)
{
    return task->pid != 0 && target_has(task->tgid);
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *arguments)
{
    bool is_preempted = (uint8_t)arguments[0];
    struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
    uint32_t state = arguments[3];
    struct cpu *cpu = only_value(&cpus);
    if (!cpu)
        return 0;
    int64_t now = bpf_ktime_get_ns();
    time_successor(cpu, now);
    if (state & TASK_DEAD)
        forget(previous);
    else if (is_watched(previous))
        leave(previous, next, is_preempted || state == 0, cpu, now);
    struct life *life = is_watched(next) ? find_life(next) : NULL;
    if (life && life->left)
        come_back(next, life, previous, cpu, now);
    cpu->switched = now;
    return 0;
}

/* The memory of a waker outside the target is none of pavcore's business. */
SEC("tp_btf/sched_waking")
int on_waking(uint64_t *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct life *life = is_watched(task) ? find_life(task) : NULL;
    struct cpu *cpu = only_value(&cpus);
    if (!life || !cpu || (life->left && life->woken))
        return 0;
    int64_t now = bpf_ktime_get_ns(), left = life->left, length = now - left;
    if (!left) {
        life->woken_early = now;
        return 0;
    }
    life->woken = now;
    if (!is_due(life, length))
        return 0;
    life->flags |= is_throttled(task) ? WAIT_THROTTLED : 0;
    life->gets_stacks = take_ration(cpu, length, now);
    if (!life->gets_stacks)
        return 0;

    struct task_struct *waker = bpf_get_current_task_btf();
    struct head head = {0};
    struct recorder_record *record = describe(&head, waker, RECORDER_WAKEUP, now);
    record->other_tid = target_local_tid(task);
    record->flags = waker->pid == 0;
    bool is_ours = is_watched(waker);
    walk_request(is_ours ? now : 0);
    send_with_stack(&head, waker,
                    (struct stack_request){arguments, is_ours ? copy_stack(waker) : 0, is_ours},
                    true);
    return 0;
}

/* A timer for each CPU, since one for each thread would be set again at every switch. */
SEC("perf_event")
int on_tick(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!is_watched(task))
        return 0;
    struct head head = {0};
    int64_t now = bpf_ktime_get_ns();
    describe(&head, task, RECORDER_SAMPLE, now);
    send_with_stack(&head, task, (struct stack_request){context, copy_stack(task), true}, true);
    WALK_AT_SAMPLE(context, now);
    return 0;
}

/* Reports the waits that began by a given time, and are still open. */
SEC("iter/task")
int sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    const int64_t *begun_by = shared_word(RECORDER_BEGUN_BY);
    if (!task || !begun_by || !is_watched(task))
        return 0;
    int64_t now = bpf_ktime_get_ns();
    struct life *life = find_life(task);
    uint32_t state = scheduled(task)->__state;
    if (!life && state != 0 && !(state & TASK_DEAD) && (life = add_life(task)) && !life->left) {
        life->was_found = true;
        life->left = *begun_by;
    }
    int64_t left = life ? life->left : 0;
    if (!left || left > *begun_by || life->reported == left)
        return 0;
    life->reported = left;

    struct head head = {0};
    struct recorder_record *record = describe(&head, task, RECORDER_WAIT, now);
    int64_t woken = life->woken;
    record->duration = record->weight = now - left;
    record->runnable = woken ? now - woken : 0;
    record->flags = life->flags | WAIT_OPEN;
    record->other_tid = -1;
    send_with_stack(&head, task,
                    (struct stack_request){NULL, life->copy_size, true, life->was_found}, false);
    return 0;
}
