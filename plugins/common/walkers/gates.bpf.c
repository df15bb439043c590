/* The ways in to the walkers. These are cheap to load, so the walkers themselves can wait until a
 * runtime turns up. Until then, a tail call to one does nothing. */
#include "common/bpf/target.bpf.h"
#include "format.h"
#include "requests.bpf.h"

enum { RATION_PER_SECOND = 4000, RATION_BURST = 8000 };
enum ration { OF_SAMPLES, OF_SWITCHES, N_RATIONS };

WALK_EACH_ENTRY(WALK_CALLS)

/* The time up to which each of this CPU's rations has been spent. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, N_RATIONS);
    __type(key, uint32_t);
    __type(value, int64_t);
} spent SEC(".maps");

static __always_inline bool take_ration(uint32_t ration)
{
    const int64_t each_ns = 1000000000 / RATION_PER_SECOND;
    int64_t *until = bpf_map_lookup_elem(&spent, &ration);
    int64_t now = (int64_t)bpf_ktime_get_ns(), earliest = now - RATION_BURST * each_ns;
    if (!until || *until > now)
        return false;
    *until = (*until > earliest ? *until : earliest) + each_ns;
    return true;
}

/* These two stand in for the target set's filter of software and hardware events. */
SEC("perf_event")
int walk_filter(void *context)
{
    if (!target_has_current())
        return 0;
    bpf_tail_call(context, &perf_event_calls, 0);
    return 1;
}

/* Pausing a ring would stop its samples, but not their walks. */
SEC("perf_event")
int walk_rationed(void *context)
{
    if (!target_has_current() || !take_ration(OF_SAMPLES))
        return 0;
    bpf_tail_call(context, &perf_event_calls, 0);
    return 1;
}

/* With 0, it would hide the event from everybody. */
SEC("tracepoint/sched/sched_process_fork")
int walk_fork(void *context)
{
    if (target_has_current())
        bpf_tail_call(context, &tracepoint_calls, 0);
    return 1;
}

static __always_inline int serve_request(void *context, bool is_rationed)
{
    int64_t time = walk_request(0);
    if (!time || (is_rationed && !take_ration(OF_SWITCHES)))
        return 0;
    walk_request(time);
    bpf_tail_call(context, &raw_tracepoint_calls, 0);
    walk_request(0);
    return 0;
}

/* These two are attached after the programs that make requests, and so run after them. */
SEC("raw_tp/sched_switch")
int walk_switch(void *context)
{
    return serve_request(context, true);
}

SEC("raw_tp/sched_waking")
int walk_waking(void *context)
{
    return serve_request(context, false);
}
