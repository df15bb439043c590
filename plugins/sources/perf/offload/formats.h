/* What the generated programs and pavcore both read and write.
 *
 * A program makes a record in the format of the event's tracepoint, so that it is decoded like any
 * other. If there is more to say, a prefix comes before it. */
#pragma once

#include "common/threads/threads.h"
#include "common/tracepoints/tracepoint.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_KEY_WORDS = 13,
    MAX_END_SIZE = 128,     /* Of the record that ends a pair, without its texts. */
    MAX_UNREAD_SIZE = 256,  /* Of a record whose texts are read again, without them. */
    MAX_TEXTS_SIZE = 12288, /* All of one record's. */
    MAX_RECORD_SIZE = MAX_TEXTS_SIZE + 2048,
    MAX_COMPARED = 128, /* Bytes of a text. A buffer has this much to spare after its record. */
    MAX_TAKEN = 64      /* Queries. They are numbered from 1. */
};

/* Those of system calls follow from the call's number, so that many can share their code. */
enum site_number {
    FIRST_ENTRY_SITE = 0,
    FIRST_EXIT_SITE = SYSCALL_NUMBERS,
    FIRST_OTHER_SITE = 2 * SYSCALL_NUMBERS
};

enum output_kind {
    KIND_ROW,         /* It has no prefix. */
    KIND_RELAYED,     /* A header: the row is for a taken query alone. */
    KIND_EXAMPLE,     /* A key_prefix: further rows like this one are counted under the key. */
    KIND_PAIR,        /* A pair_prefix, before the record of the beginning. */
    KIND_PAIR_EXAMPLE /* Likewise, with a key. */
};

/* It starts each prefix, and takes the place of the kernel's common fields in each record. */
struct header {
    uint16_t site;
    uint8_t kind;
    union {
        uint8_t query;         /* In a prefix. */
        uint8_t is_incomplete; /* In a record: some of the program's memory could not be read. */
    };
    uint32_t host_tid;
};

/* The first word of a key. The window's number, the bucket and the fields follow, if there are any.
 */
struct key_head {
    uint16_t site;
    uint16_t cpu; /* So that no counter is shared between CPUs. */
    uint8_t query;
    uint8_t conditions; /* A bit for each that may hold. */
    uint16_t is_bucket;
};

struct key_prefix {
    struct header header;
    uint64_t key[MAX_KEY_WORDS];
};

/* It follows each record that is delivered, at a whole word. */
struct suffix {
    char comm[COMM_SIZE]; /* For a thread that was born and gone before pavcore could ask. */
    /* The sample's own is that of the perf_event controller, which on some machines is the root for
     * every task. Set only if the samples have one. */
    uint64_t cgroup;
};

struct counts {
    uint64_t n_repeats;
    int64_t sum;
    int64_t least, greatest;
    uint64_t n_delivered;
};

/* With the record that follows it, this is also how an open call is kept. */
struct pair_prefix {
    struct header header;
    int64_t began; /* 0 once it has ended. */
    int64_t duration;
    uint32_t host_pid, cpu;
    uint64_t size; /* The record's. */
    uint8_t end[MAX_END_SIZE];
    struct key_prefix counted;
};

/* For each taken query and CPU. */
struct pair_counts {
    uint64_t n_dropped; /* Pairs that nobody wanted. */
    uint64_t n_unpaired;
    uint64_t n_lost;     /* Beginnings for which the table had no room. */
    int64_t next_sample; /* When one that is below the limit will be let through. */
};

/* The one value of an array that pavcore maps. */
struct shared {
    int64_t origin; /* Of windows; 0 until it is known. */
    uint64_t n_lost;
    uint8_t is_stopped;
    uint8_t is_given_back[MAX_TAKEN];  /* The query wants plain rows after all. */
    uint16_t bodies[FIRST_OTHER_SITE]; /* 1 + the index of a system call's code; 0 for none. */
    _Alignas(WORD) uint8_t zeroes[sizeof(struct pair_prefix) + MAX_RECORD_SIZE + MAX_COMPARED];
};

static inline uint32_t whole_words(uint32_t size)
{
    return (size + WORD - 1) / WORD * WORD;
}

static inline uint32_t prefix_size(enum output_kind kind)
{
    return kind == KIND_ROW       ? 0
           : kind == KIND_RELAYED ? sizeof(struct header)
           : kind == KIND_EXAMPLE ? sizeof(struct key_prefix)
                                  : sizeof(struct pair_prefix);
}
