/* Which waits a live source reports. The BPF program includes this too. */
#pragma once

enum {
    /* A wait of at least this many nanoseconds is always reported. */
    TIMELINE_LONG_WAIT = 100000,
    /* A thread's shorter ones are added up. That which takes the sum past this is reported, with
     * the sum as its weight, so a place is sampled in proportion to the time that is spent there.
     */
    TIMELINE_WAIT_PERIOD = 2000000,
    /* How often waits that are still open are looked for. */
    TIMELINE_SWEEP_INTERVAL = 100000000
};

enum timeline_wait_flags {
    WAIT_OPEN = 1 << 0,      /* It has not ended, and will be reported again when it has. */
    WAIT_FOR_DISK = 1 << 1,  /* The kernel counts it as iowait. */
    WAIT_THROTTLED = 1 << 2, /* Its cgroup had used up its CPU quota. */
    WAIT_PREEMPTED = 1 << 3  /* It was runnable from the start. */
};
