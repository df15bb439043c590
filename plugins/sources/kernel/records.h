/* What the BPF programs of the kernel source write, and the source reads. */
#pragma once

#include <stdint.h>

enum record_kind { RECORD_RUNQUEUE, RECORD_DISK, RECORD_EXEC, RECORD_TCP, N_RECORD_KINDS };

#define UNKNOWN_DURATION (-1)

/* The thread that an event is charged to. Its ids are those of pavcore's pid namespace or, if it is
 * outside, the host's negated. */
struct owner {
    int32_t pid, tid;
    uint64_t cgroup;
    char comm[16];
};

struct record {
    uint32_t kind;
    int32_t cpu;
    int64_t time;
    int64_t duration;
    struct owner owner;
};

struct runqueue_record {
    struct record head;
    uint64_t was_preempted;
};

struct disk_record {
    struct record head;
    int64_t queued;
    uint64_t sector;
    uint32_t size;
    uint16_t operation; /* The kernel's enum req_op. */
    uint16_t failed;
    char device[32];
};

enum { EXEC_TEXT_SIZE = 4096 };

struct exec_record {
    struct record head;
    int32_t parent;
    uint32_t argv_size; /* Of all the arguments, which may be more than were copied. */
    char path[EXEC_TEXT_SIZE];
    char argv[EXEC_TEXT_SIZE];
};

enum tcp_direction { TCP_DIRECTION_UNKNOWN, TCP_DIRECTION_OUT, TCP_DIRECTION_IN };

struct tcp_record {
    struct record head;
    uint64_t sent, received;
    uint32_t retransmits;
    int32_t error;
    uint16_t local_port, remote_port;
    uint16_t address_size;
    uint16_t direction;
    uint8_t local_address[16], remote_address[16];
};

/* The one value of an array map. */
struct shared_state {
    int64_t min_durations[N_RECORD_KINDS]; /* Shorter events stay in the kernel; 0 for none. */
    uint64_t lost;
    uint64_t sees_wakeups; /* Until it does, a thread may wake unseen. */
};
