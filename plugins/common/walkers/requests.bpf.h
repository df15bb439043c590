/* Lets a program ask for a walk of the current thread where it cannot end with a tail call to a
 * walker, or needs the walk to have its own time. Give its object to walkers_share. */
#pragma once

#include "common/bpf/kernel.bpf.h"

#define WALK_CALLS(name, program_type)                                                             \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_PROG_ARRAY);                                                     \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(uint32_t));                                                        \
        __uint(value_size, sizeof(uint32_t));                                                      \
    } name##_calls SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, int64_t);
} walk_requests SEC(".maps"); /* NOLINT(misc-definitions-in-headers) */

/* In sched_switch or sched_waking, the walk follows by itself. A time of 0 takes a request back.
 * Returns the time of the one before. */
static __always_inline int64_t walk_request(int64_t time)
{
    uint32_t first = 0;
    int64_t *request = bpf_map_lookup_elem(&walk_requests, &first);
    if (!request)
        return 0;
    int64_t before = *request;
    *request = time;
    return before;
}

/* The last act of a perf_event program, with WALK_CALLS(perf_event, PERF_EVENT). */
#define WALK_AT_SAMPLE(context, time)                                                              \
    do {                                                                                           \
        walk_request(time);                                                                        \
        bpf_tail_call(context, &perf_event_calls, 0);                                              \
        walk_request(0);                                                                           \
    } while (0)
