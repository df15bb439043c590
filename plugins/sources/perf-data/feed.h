/* Bytes on their way to the stream, in blocks that it can keep until their records' turn. */
#pragma once

#include <pavcore/helpers.h>

#include "common/perf/order.h"

struct feed {
    struct block *block;
    const uint8_t *next; /* The unread bytes, within the block. */
    size_t left;
    uint64_t offset; /* Of `next`, from the start of the input. */

    /* A mapped file, */
    struct mapped_file *mapped;
    uint64_t limit;
    /* or else blocks from a pool, which a pipe fills if there is one. */
    struct block_pool *pool;
    struct pav_instance *self;
    const struct pav_file *pipe;
};

struct mapped_file {
    const uint8_t *bytes;
    uint64_t size;
    unsigned n_windows; /* Blocks that are in use. */
};

/* NULL, with errno set, on failure. */
struct mapped_file *mapped_file_open(int fd);
/* All of its blocks must have gone. */
void mapped_file_close(struct mapped_file *file);

/* Adds to the unread bytes, which may move. Returns as host->read. */
int64_t feed_fill(struct feed *feed, int32_t timeout_ms);
void feed_clear(struct feed *feed);

static inline void feed_skip(struct feed *feed, size_t size)
{
    feed->next += size;
    feed->left -= size;
    feed->offset += size;
}

/* Reads past bytes that may span blocks, and appends them to `copy` unless it is NULL. False if the
 * input ends first. */
bool feed_take(struct feed *feed, uint64_t size, GByteArray *copy);
/* Where more may be written behind the unread bytes of a pooled feed; then add to `left`. */
uint8_t *feed_make_room(struct feed *feed, size_t *room);
