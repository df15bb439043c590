/* Three questions about `dd`, as one would write them for libbpf. They take no stacks. */
#include "common/bpf/kernel.bpf.h"

#include <asm/unistd.h>

enum { LARGE = 65536, SLOW_NS = 1000000, CALL_NUMBERS = 512, MAX_THREADS = 1024 };

#ifdef __TARGET_ARCH_x86
enum { THIRD_ARGUMENT = 12, CALL_NUMBER = 15 };
#else
enum { THIRD_ARGUMENT = 2, CALL_NUMBER = 35 };
#endif

struct {
    uint64_t pid, n_found;
} state;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_THREADS);
    __type(key, uint64_t);
    __type(value, uint64_t);
} starts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, CALL_NUMBERS);
    __type(key, uint32_t);
    __type(value, uint64_t);
} counts SEC(".maps");

static bool is_target(void)
{
    return bpf_get_current_pid_tgid() >> 32 == state.pid;
}

static uint64_t saved_register(const struct bpf_raw_tracepoint_args *context, int index)
{
    uint64_t value = 0;
    bpf_probe_read_kernel(&value, sizeof value, (const uint64_t *)context->args[0] + index);
    return value;
}

SEC("raw_tp/sys_enter")
int rare(struct bpf_raw_tracepoint_args *context)
{
    if (context->args[1] == __NR_write && is_target() &&
        saved_register(context, THIRD_ARGUMENT) > LARGE)
        state.n_found++;
    return 0;
}

SEC("raw_tp/sys_enter")
int slow_entry(struct bpf_raw_tracepoint_args *context)
{
    if (context->args[1] != __NR_read || !is_target())
        return 0;
    uint64_t thread = bpf_get_current_pid_tgid(), now = bpf_ktime_get_ns();
    bpf_map_update_elem(&starts, &thread, &now, BPF_ANY);
    return 0;
}

SEC("raw_tp/sys_exit")
int slow_exit(struct bpf_raw_tracepoint_args *context)
{
    if (!is_target() || (uint32_t)saved_register(context, CALL_NUMBER) != __NR_read)
        return 0;
    uint64_t thread = bpf_get_current_pid_tgid();
    const uint64_t *start = bpf_map_lookup_elem(&starts, &thread);
    if (start && bpf_ktime_get_ns() - *start > SLOW_NS)
        state.n_found++;
    return 0;
}

SEC("raw_tp/sys_enter")
int count(struct bpf_raw_tracepoint_args *context)
{
    uint32_t number = context->args[1];
    uint64_t *counter = is_target() ? bpf_map_lookup_elem(&counts, &number) : NULL;
    if (counter)
        ++*counter;
    return 0;
}
