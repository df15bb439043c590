/* A binary heap of runs, and the blocks that they lie in. */
#include "order.h"

enum { MAX_SPARE_BLOCKS = 64 };

struct pool_block {
    struct block block;
    struct block_pool *pool;
    uint8_t bytes[POOL_BLOCK_SIZE];
};

void block_unref(struct block *block)
{
    if (--block->references == 0)
        block->destroy(block);
}

static void return_to_pool(struct block *block)
{
    struct block_pool *pool = ((struct pool_block *)block)->pool;
    pool->bytes_in_use -= POOL_BLOCK_SIZE;
    if (pool->spare->len < MAX_SPARE_BLOCKS)
        g_ptr_array_add(pool->spare, block);
    else
        g_free(block);
}

struct block *block_pool_take(struct block_pool *pool)
{
    if (!pool->spare)
        pool->spare = g_ptr_array_new_with_free_func(g_free);
    struct pool_block *taken = pool->spare->len
                                   ? g_ptr_array_steal_index(pool->spare, pool->spare->len - 1)
                                   : g_new(struct pool_block, 1);
    taken->block = (struct block){1, taken->bytes, POOL_BLOCK_SIZE, return_to_pool};
    taken->pool = pool;
    pool->bytes_in_use += POOL_BLOCK_SIZE;
    return &taken->block;
}

void block_pool_clear(struct block_pool *pool)
{
    g_clear_pointer(&pool->spare, g_ptr_array_unref);
}

static bool comes_before(const struct run *left, const struct run *right)
{
    return left->time != right->time ? left->time < right->time : left->sequence < right->sequence;
}

/* NULL if the run at `index` is a leaf. */
static struct run *earlier_child(const struct order *order, size_t index)
{
    size_t left = 2 * index + 1;
    if (left >= order->n_runs)
        return NULL;
    struct run *child = &order->heap[left];
    return left + 1 < order->n_runs && comes_before(child + 1, child) ? child + 1 : child;
}

void order_add(struct order *order, struct block *block, const uint8_t *first, const uint8_t *end,
               int64_t time)
{
    if (order->n_runs == order->capacity) {
        order->capacity = MAX(64, 2 * order->capacity);
        order->heap = g_renew(struct run, order->heap, order->capacity);
    }
    struct run run = {time, order->n_added++, first, end, block_ref(block)};
    size_t hole = order->n_runs++;
    for (; hole > 0 && comes_before(&run, &order->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        order->heap[hole] = order->heap[(hole - 1) / 2];
    order->heap[hole] = run;
}

struct run *order_first(struct order *order, int64_t horizon, int64_t *limit)
{
    struct run *first = order->heap;
    if (order->n_runs == 0 || first->time > horizon)
        return NULL;
    const struct run *second = earlier_child(order, 0);
    *limit = second ? MIN(horizon, second->time - (second->sequence < first->sequence)) : horizon;
    return first;
}

void order_settle(struct order *order)
{
    struct run run = order->heap[0];
    if (run.next == run.end) {
        block_unref(run.block);
        run = order->heap[--order->n_runs];
    }
    struct run *hole = order->heap;
    for (struct run *child;
         (child = earlier_child(order, hole - order->heap)) && comes_before(child, &run);
         hole = child)
        *hole = *child;
    *hole = run;
}

void order_clear(struct order *order)
{
    for (size_t i = 0; i < order->n_runs; i++)
        block_unref(order->heap[i].block);
    g_free(order->heap);
    *order = (struct order){0};
}
