/* What all processes of the workload and the test share, through the file TALLY_PATH. */
#pragma once

#include <stdint.h>

#define TALLY_PATH "tally"
#define ROUNDS 40
/* The workload passes this plus its build's number to getpriority, which refuses it. */
#define FIRST_BUILD_ARGUMENT 100

enum count {
    STEP_CALLS,
    STEP_RETURNS,
    RELAY_CALLS,
    RELAY_RETURNS,
    PART_CALLS,
    SYSTEM_CALLS,
    N_COUNTS
};

struct tally {
    /* From the test. */
    uint64_t seed;
    int redeploys;
    _Atomic int rounds_allowed;

    /* From the workload. */
    _Atomic int pid;
    _Atomic int rounds_done;
    _Atomic int is_finished;
    _Atomic uint64_t checksum; /* A sum, so that the order of threads and processes is no matter. */
    _Atomic int has_redeployed;
    _Atomic uint64_t counts[N_COUNTS];
    _Atomic uint64_t first_release_counts[N_COUNTS]; /* In code loaded before the first deploy. */
};
