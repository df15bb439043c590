/* Sorts more items than fit into memory: full buffers are sorted into a temporary file, and merged
 * from there. Items with equal keys keep their order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { SORTER_MAX_ITEM = 32 * 1024 };

struct sorted_item {
    int64_t key;
    uint64_t size;
    char data[];
};

struct sorter;

struct sorter *sorter_new(size_t memory);
void sorter_free(struct sorter *sorter);
/* Not once sorter_next() has been called. */
bool sorter_add(struct sorter *sorter, int64_t key, const void *data, size_t size, GError **error);
/* The item lives until the next call. NULL at the end, or with `error` set. */
const struct sorted_item *sorter_next(struct sorter *sorter, GError **error);
