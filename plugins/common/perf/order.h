/* Holds records until it is their turn. Each CPU writes in time order, so what waits is not single
 * records but runs of them, which stay where they were read and are merged through a heap. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Memory that holds records. Its maker starts it with one reference. */
struct block {
    uint32_t references;
    uint8_t *bytes;
    size_t size;
    void (*destroy)(struct block *block);
};

static inline struct block *block_ref(struct block *block)
{
    block->references++;
    return block;
}

void block_unref(struct block *block);

/* Blocks on the heap are used again, since fresh pages cost more than the records in them. */
struct block_pool {
    GPtrArray *spare;
    size_t bytes_in_use;
};

#define POOL_BLOCK_SIZE (256 * 1024)

struct block *block_pool_take(struct block_pool *pool);
/* All of its blocks must have come back. */
void block_pool_clear(struct block_pool *pool);

/* Consecutive records whose times do not fall. */
struct run {
    int64_t time;      /* Of the record at `next`. */
    uint64_t sequence; /* Breaks ties: what was read first comes first. */
    const uint8_t *next;
    const uint8_t *end;
    struct block *block;
};

struct order {
    struct run *heap;
    size_t n_runs;
    size_t capacity;
    uint64_t n_added;
};

/* Takes a reference to the block. */
void order_add(struct order *order, struct block *block, const uint8_t *first, const uint8_t *end,
               int64_t time);
/* The run that is next, if it starts by `horizon`. Take its records up to the time `limit`, update
 * it, and call order_settle. */
struct run *order_first(struct order *order, int64_t horizon, int64_t *limit);
void order_settle(struct order *order);
void order_clear(struct order *order);
