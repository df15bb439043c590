/* The first look at each record, in the order in which they were written: whether it is sound,
 * which run it belongs to, up to when all records have come, and where some have gone missing. */
#pragma once

#include "channel.h"

#define SCANNER_MAX_CPUS 4096

struct stream;

/* What has come out of one CPU's buffer. */
struct cpu_buffer {
    int64_t latest; /* The time of its last record; 0 if there was none. */
    /* If it was full after that record, it has room again once this many more rounds have ended, */
    uint32_t rounds_to_drain;
    int64_t drained; /* which was by this time. */
};

struct scanner {
    /* perf empties each CPU's buffer once in a round. A source reads these two. */
    int64_t settled;    /* No record that is still to come is older. */
    bool round_is_over; /* Nothing has been scanned since a round ended. */

    int64_t newest_of_round;
    int64_t newest_of_last_round;
    GPtrArray *draining; /* The buffers with rounds to drain. */
    GPtrArray *buffers;  /* Those with a record. */
    GPtrArray *sieves;   /* Those that have rejected samples, and not yet been asked for them. */
    struct cpu_buffer by_cpu[SCANNER_MAX_CPUS];
};

void scanner_init(struct scanner *scanner);
void scanner_clear(struct scanner *scanner);

/* The kernel tells of a loss only with the CPU's next record, however much later that comes. So
 * this is the time up to which all losses are known. */
int64_t scanner_losses_known_until(const struct scanner *scanner);
/* Adds a gap after each CPU's last record, for a loss that no LOST record has told of. */
void scanner_add_last_gaps(struct stream *stream);
