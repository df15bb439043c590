#include "common/symbols/ranges.h"

static int compare_starts(gconstpointer a, gconstpointer b)
{
    const struct range *left = a;
    const struct range *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

void ranges_sort(GArray *ranges)
{
    size_t stride = g_array_get_element_size(ranges);
    guint n_sorted = 1;
    while (n_sorted < ranges->len && compare_starts(ranges->data + (n_sorted - 1) * stride,
                                                    ranges->data + n_sorted * stride) <= 0)
        n_sorted++;
    if (n_sorted < ranges->len)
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
