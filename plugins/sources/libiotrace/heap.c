#include "heap.h"

#include <stdbool.h>

static bool precedes(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->key != b->key ? a->key < b->key : a->order < b->order;
}

void heap_push(GArray *heap, struct heap_entry entry)
{
    size_t at = heap->len;
    struct heap_entry *entries = heap_top(g_array_append_val(heap, entry));
    for (; at > 0 && precedes(&entry, &entries[(at - 1) / 2]); at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = entry;
}

void heap_sink_top(GArray *heap)
{
    struct heap_entry *entries = heap_top(heap);
    if (!entries)
        return;
    struct heap_entry entry = entries[0];
    size_t at = 0;
    for (size_t child = 1; child < heap->len; at = child, child = 2 * at + 1) {
        if (child + 1 < heap->len && precedes(&entries[child + 1], &entries[child]))
            child++;
        if (!precedes(&entries[child], &entry))
            break;
        entries[at] = entries[child];
    }
    entries[at] = entry;
}

void heap_pop(GArray *heap)
{
    g_array_remove_index_fast(heap, 0);
    heap_sink_top(heap);
}
