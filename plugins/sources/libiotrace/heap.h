/* A priority queue on a GArray of heap_entry; the least entry is the first. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct heap_entry {
    int64_t key;
    uint64_t order; /* Decides between equal keys. */
    void *data;
};

static inline struct heap_entry *heap_top(GArray *heap)
{
    return heap->len > 0 ? (struct heap_entry *)(void *)heap->data : NULL;
}

void heap_push(GArray *heap, struct heap_entry entry);
void heap_pop(GArray *heap);
/* Restores the order after the key of the top entry has been changed. */
void heap_sink_top(GArray *heap);
