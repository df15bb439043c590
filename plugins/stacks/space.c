#include "stacks/space.h"

#include "stacks/module.h"

struct space {
    gatomicrefcount references;
    uint64_t version; /* 0 while it is empty. */
    GArray *regions;  /* Sorted, and with no overlaps. */
};

static struct region *region_at(const struct space *space, guint index)
{
    return &g_array_index(space->regions, struct region, index);
}

static void hold_modules(const struct space *space, guint first, guint end)
{
    for (guint i = first; i < end; i++)
        region_at(space, i)->module->n_regions++;
}

static void release_modules(const struct space *space, guint first, guint end)
{
    for (guint i = first; i < end; i++)
        region_at(space, i)->module->n_regions--;
}

static struct space *space_of(GArray *regions)
{
    struct space *space = g_new0(struct space, 1);
    g_atomic_ref_count_init(&space->references);
    space->regions = regions;
    return space;
}

struct space *space_new(void)
{
    return space_of(g_array_new(FALSE, FALSE, sizeof(struct region)));
}

struct space *space_ref(struct space *space)
{
    g_atomic_ref_count_inc(&space->references);
    return space;
}

void space_unref(struct space *space)
{
    if (!g_atomic_ref_count_dec(&space->references))
        return;
    release_modules(space, 0, space->regions->len);
    g_array_unref(space->regions);
    g_free(space);
}

static guint first_ending_after(const struct space *space, uint64_t address)
{
    guint low = 0;
    for (guint high = space->regions->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (region_at(space, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct space *space_unshare(struct space *space)
{
    if (g_atomic_ref_count_compare(&space->references, 1))
        return space;
    struct space *copy = space_of(g_array_copy(space->regions));
    hold_modules(copy, 0, copy->regions->len);
    space_unref(space);
    return copy;
}

struct space *space_map(struct space *space, const struct region *region)
{
    static _Atomic uint64_t last_version;
    space = space_unshare(space);
    space->version = ++last_version;
    guint first = first_ending_after(space, region->start);
    guint last = first;
    while (last < space->regions->len && region_at(space, last)->start < region->end)
        last++;

    /* The overlapped regions go, except for what sticks out at either end. */
    struct region pieces[3];
    guint n_pieces = 0;
    if (first < last && region_at(space, first)->start < region->start) {
        pieces[n_pieces] = *region_at(space, first);
        pieces[n_pieces++].end = region->start;
    }
    pieces[n_pieces++] = *region;
    if (first < last && region_at(space, last - 1)->end > region->end) {
        struct region *rest = &pieces[n_pieces++];
        *rest = *region_at(space, last - 1);
        rest->offset += region->end - rest->start;
        rest->start = region->end;
    }
    release_modules(space, first, last);
    if (first < last)
        g_array_remove_range(space->regions, first, last - first);
    g_array_insert_vals(space->regions, first, pieces, n_pieces);
    hold_modules(space, first, first + n_pieces);
    return space;
}

uint64_t space_version(const struct space *space)
{
    return space->version;
}

const struct region *space_find(const struct space *space, uint64_t address)
{
    guint index = first_ending_after(space, address);
    if (index == space->regions->len || region_at(space, index)->start > address)
        return NULL;
    return region_at(space, index);
}

const struct region *space_regions(const struct space *space, size_t *count)
{
    *count = space->regions->len;
    return (const struct region *)space->regions->data;
}
