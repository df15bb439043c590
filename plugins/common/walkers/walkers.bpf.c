/* Runs the walkers at the moment of a sample. A program that has taken a stack ends with a tail
 * call, which must stay within one type of program, so there is an entry for each type. */
#include "common/bpf/target.bpf.h"

#include <linux/perf_event.h>

#define WALK_REPEAT(times, step, walk)                                                             \
    do {                                                                                           \
        struct walk *argument = (walk);                                                            \
        bpf_loop(times, step, &argument, 0);                                                       \
    } while (0)

#include "python.h"
#include "requests.bpf.h"
#include "v8.h"

enum {
    MAX_PROCESSES = 16384,
    MAX_DESCRIBED = 32768,
    RING_SIZE = 4 << 20,
    /* A uprobe's program can be preempted, and any can be interrupted by a sample. */
    N_SLOTS = 3,
    /* A child has its parent's settings until the source has heard of it. */
    MAX_GENERATIONS = 3
};

struct pt_regs___x86 {
    uint64_t bp, ip, sp;
} RELOCATED;

struct thread_struct___x86 {
    uint64_t fsbase;
} RELOCATED;

struct task_struct___walked {
    struct thread_struct___x86 thread;
    uint64_t self_exec_id; /* A fork keeps it, and an exec changes it. */
} RELOCATED;

struct perf_sample_data___walked {
    uint64_t sample_flags, time;
} RELOCATED;

struct bpf_perf_event_data_kern___walked {
    struct perf_sample_data___walked *data;
} RELOCATED;

struct slot {
    uint64_t is_taken;
    struct walk walk;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_PROCESSES);
    __type(key, int32_t);
    __type(value, struct walk_process);
} processes SEC(".maps");

struct described {
    uint64_t function;
    int64_t time;
};

/* By id. Two that want the same place are merely described more often. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_DESCRIBED);
    __type(key, uint32_t);
    __type(value, struct described);
} described SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, N_SLOTS);
    __type(key, uint32_t);
    __type(value, struct slot);
} slots SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_SIZE);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct walk_losses);
} losses SEC(".maps");

/* ---- What the walkers need ------------------------------------------------------------------- */

static __always_inline bool walk_read(struct walk *walk, uint64_t address, void *buffer,
                                      uint32_t size)
{
    return bpf_probe_read_user(buffer, size, (const void *)address) == 0;
}

static inline struct described *place_of(uint64_t function)
{
    uint32_t place = function % MAX_DESCRIBED;
    return bpf_map_lookup_elem(&described, &place);
}

static __always_inline bool walk_is_described(struct walk *walk, uint64_t function)
{
    const struct described *place = place_of(function);
    return place && place->function == function &&
           walk->stack_header.time - place->time < WALK_DESCRIPTION_LIFE_NS;
}

static __always_inline void walk_send_description(struct walk *walk)
{
    struct walk_header *header = &walk->description_header;
    *header = walk->stack_header;
    header->kind = WALK_DESCRIPTION;
    struct described *place = place_of(walk->description.function);
    if (place && bpf_ringbuf_output(&ring, header, sizeof *header + walk_description_size(walk),
                                    BPF_RB_NO_WAKEUP) == 0)
        *place = (struct described){walk->description.function, walk->stack_header.time};
}

/* ---- One walk -------------------------------------------------------------------------------- */

static inline uint64_t exec_id(struct task_struct *task)
{
    return BPF_CORE_READ((struct task_struct___walked *)task, self_exec_id);
}

static inline const struct walk_process *find_process(void)
{
    struct task_struct *task = current_task();
    for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
        int32_t pid = target_local_pid(task);
        const struct walk_process *process = bpf_map_lookup_elem(&processes, &pid);
        if (process)
            return process;
        struct task_struct *parent = BPF_CORE_READ(task, real_parent);
        if (exec_id(parent) != exec_id(task))
            break;
        task = parent;
    }
    return NULL;
}

static inline struct slot *take_slot(void)
{
    for (uint32_t i = 0; i < N_SLOTS; i++) {
        uint32_t key = i;
        struct slot *slot = bpf_map_lookup_elem(&slots, &key);
        if (slot && !__sync_lock_test_and_set(&slot->is_taken, 1))
            return slot;
    }
    return NULL;
}

static inline void note_loss(int64_t time)
{
    uint32_t first = 0;
    struct walk_losses *lost = bpf_map_lookup_elem(&losses, &first);
    if (!lost)
        return;
    lost->latest = time;
    __sync_val_compare_and_swap(&lost->first, 0, time);
}

/* Returns whether the stack was sent, or there was none. As a global function, it is verified once
 * and not for each way of finding its arguments. */
__noinline int walk_in(struct walk *walk)
{
    if (!walk)
        return false;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs___x86 *registers = (void *)bpf_task_pt_regs(task);
    struct walk_header *header = &walk->stack_header;
    header->sp = BPF_CORE_READ(registers, sp);
    header->pc = BPF_CORE_READ(registers, ip);
    walk_begin(walk, BPF_CORE_READ(registers, bp),
               BPF_CORE_READ((struct task_struct___walked *)task, thread.fsbase));
    if (walk->settings.runtime == WALK_PYTHON)
        python_walk(walk);
    else
        v8_walk(walk);
    return bpf_ringbuf_output(&ring, header, sizeof *header + walk_stack_size(walk),
                              BPF_RB_NO_WAKEUP) == 0;
}

/* With 0, a program would drop the event for everybody. */
enum { KEEP_EVENT = 1 };

/* A filter's walk is looked for at or before its sample's time. Up to Linux 6.2, that is read from
 * the clock once the filter has run. Later kernels have read it already. */
static __always_inline int64_t filter_time(struct bpf_perf_event_data_kern___walked *context)
{
    const struct perf_sample_data___walked *data = BPF_CORE_READ(context, data);
    return (int64_t)(bpf_core_field_exists(data->sample_flags) &&
                             BPF_CORE_READ(data, sample_flags) & PERF_SAMPLE_TIME
                         ? BPF_CORE_READ(data, time)
                         : bpf_ktime_get_ns());
}

static __always_inline int walk_current(void *context, enum bpf_prog_type type)
{
    int64_t requested = walk_request(0);
    const struct walk_process *process = find_process();
    if (!process)
        return KEEP_EVENT;
    int64_t now = requested                          ? requested
                  : type == BPF_PROG_TYPE_PERF_EVENT ? filter_time(context)
                                                     : (int64_t)bpf_ktime_get_ns();
    struct slot *slot = take_slot();
    if (!slot) {
        note_loss(now);
        return KEEP_EVENT;
    }
    slot->walk.settings = process->settings;
    slot->walk.stack_header = (struct walk_header){
        .is_requested = requested != 0,
        .pid = target_local_pid(current_task()),
        .tid = target_local_tid(current_task()),
        .time = now,
        .since = process->since,
    };
    if (!walk_in(&slot->walk))
        note_loss(now);
    __sync_lock_test_and_set(&slot->is_taken, 0);
    return KEEP_EVENT;
}

#define ENTRY(name, type)                                                                          \
    SEC(#name) int walk_##name(void *context)                                                      \
    {                                                                                              \
        return walk_current(context, BPF_PROG_TYPE_##type);                                        \
    }

WALK_EACH_ENTRY(ENTRY)
