#include "common/symbols/ranges.h"

static int compare_starts(gconstpointer a, gconstpointer b)
{
    const struct range *left = a;
    const struct range *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, compare_starts);
}

void *ranges_find(GArray *ranges, uint64_t address)
{
    size_t stride = g_array_get_element_size(ranges);
    struct range *found = NULL;
    for (size_t low = 0, high = ranges->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct range *range = (struct range *)(ranges->data + middle * stride);
        if (range->start <= address) {
            found = range;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found && address < found->end ? found : NULL;
}
