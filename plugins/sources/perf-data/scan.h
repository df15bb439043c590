/* The first look at each record, in the order in which they were written: whether it is sound,
 * which run it belongs to, up to when all records have come, and where some have gone missing. */
#pragma once

#include "common/perf/channel.h"
#include "common/perf/gaps.h"
#include "common/perf/order.h"

#define SCANNER_MAX_CPUS 4096

/* What has come out of one CPU's buffer. */
struct cpu_buffer {
    int64_t latest; /* The time of its last record; 0 if there was none. */
    /* If it was full after that record, it has room again once this many more rounds have ended, */
    uint32_t rounds_to_drain;
    int64_t drained; /* which was by this time. */
};

struct scanner {
    struct channels *channels;
    struct order *order;
    struct gaps *gaps;

    /* perf empties each CPU's buffer once in a round. */
    int64_t settled;    /* No record that is still to come is older. */
    bool round_is_over; /* Nothing has been scanned since a round ended. */
    int64_t latest;     /* The time of the record scanned last, */
    int64_t newest;     /* and the latest time of all. */

    uint64_t lost;          /* The rows that LOST records tell of, */
    uint64_t lost_in_total; /* and those that perf's closing totals do. */

    /* The rest is private. */
    int64_t newest_of_round;
    int64_t newest_of_last_round;
    GPtrArray *draining; /* The buffers with rounds to drain. */
    GPtrArray *buffers;  /* Those with a record. */
    GPtrArray *sieves;   /* Those that have rejected samples, and not yet been asked for them. */
    struct cpu_buffer by_cpu[SCANNER_MAX_CPUS];
};

/* `scanner` starts out zeroed. It adds to `order` and to `gaps`. */
void scanner_init(struct scanner *scanner, struct channels *channels, struct order *order,
                  struct gaps *gaps);
void scanner_clear(struct scanner *scanner);

/* Takes in the kernel's records and the ends of rounds at the start of `bytes`, which lie in
 * `block`. Returns their size: it stops at one that is cut short, impossible, or of another type.
 * There must be a channel. */
size_t scanner_scan(struct scanner *scanner, struct block *block, const uint8_t *bytes,
                    size_t size);
/* Whether a record that is all there is one that scanner_scan would take. */
bool scanner_accepts(struct scanner *scanner, const uint8_t *record);
/* Tells the core of the samples that sieves have rejected since the last call. */
void scanner_count_rejected(struct scanner *scanner, struct pav_instance *self);

/* The kernel tells of a loss only with the CPU's next record, however much later that comes. So
 * this is the time up to which all losses are known, but for those before the time `passed`. */
int64_t scanner_losses_known_until(const struct scanner *scanner, int64_t passed);
/* Adds a gap after each CPU's last record, if there is a loss that no LOST record has told of. */
void scanner_add_last_gaps(struct scanner *scanner);
