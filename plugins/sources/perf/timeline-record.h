/* What timeline.bpf.c and recorder.c have in common. */
#pragma once

#include <stdint.h>

#include "common/timeline/policy.h"

enum {
    RECORDER_MAX_THREADS = 65536,
    RECORDER_MAX_COPIES = 4096, /* Further threads get no user frames. */
    RECORDER_MAX_KERNEL_FRAMES = 64,
    RECORDER_MAX_REGISTERS = 33,
    RECORDER_PAGE = 4096,
    RECORDER_MAX_PAGES = 17,
    RECORDER_RING_SIZE = 4 << 20
};

/* Set before the program is loaded. */
struct recorder_settings {
    uint64_t id;             /* The channel's. */
    uint32_t copy_size;      /* The most that is kept of a stack. */
    uint32_t registers_size; /* The part of struct pt_regs that unwinding needs, */
    uint32_t sp_offset;      /* and the place of the stack pointer in it. */
    uint32_t reserved;
};

/* The words of the map `shared`. */
enum { RECORDER_LOST, RECORDER_BEGUN_BY, RECORDER_SHARED_WORDS };

enum recorder_kind { RECORDER_SAMPLE, RECORDER_WAIT, RECORDER_WAKEUP };

/* It starts as a perf sample does, so that it can take its turn among those. The copy of the user
 * stack follows it. */
struct recorder_record {
    uint32_t type;
    uint16_t misc, size;
    uint64_t id;
    int32_t pid, tid;
    int64_t time;
    uint32_t cpu;

    uint32_t kind;
    char comm[16];
    int64_t duration, runnable, weight;
    uint32_t flags;    /* timeline_wait_flags */
    int32_t other_tid; /* Whom a wait was behind, or a wake-up is for. */
    char other_comm[16];

    /* With no stack, the record ends here. */
    uint16_t chain_size; /* In bytes, as is the next. */
    uint16_t copy_size;
    uint16_t has_registers;
    uint16_t was_found; /* It has been waiting since before the run, so no copy was taken. */
    uint64_t registers[RECORDER_MAX_REGISTERS];
    uint64_t chain[RECORDER_MAX_KERNEL_FRAMES];
};
