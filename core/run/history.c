#include "run/history.h"

struct ring {
    GArray *points; /* Grows up to the length needed, then wraps. */
    guint oldest;
};

struct history {
    GArray *rings;
};

static struct ring *ring_of(const struct input *input, uint32_t group)
{
    GArray *rings = input->history ? input->history->rings : NULL;
    struct ring *ring =
        rings && group < rings->len ? &g_array_index(rings, struct ring, group) : NULL;
    return ring && ring->points ? ring : NULL;
}

static struct ring *add_ring(struct input *input, uint32_t group)
{
    struct pool *pool = &input->owner->buffers;
    if (!input->history) {
        input->history = pool_new(pool, struct history, 1);
        input->history->rings = pool_array(pool, sizeof(struct ring));
    }
    GArray *rings = input->history->rings;
    g_array_set_size(rings, MAX(rings->len, group + 1));
    struct ring *ring = &g_array_index(rings, struct ring, group);
    ring->points = pool_array(pool, sizeof(struct pav_point));
    return ring;
}

void history_add(struct input *input, uint32_t group, struct pav_point point)
{
    struct ring *ring = ring_of(input, group);
    ring = ring ? ring : add_ring(input, group);
    if (ring->points->len < input->owner->needs_history) {
        g_array_append_val(ring->points, point);
        return;
    }
    g_array_index(ring->points, struct pav_point, ring->oldest) = point;
    ring->oldest = ring->oldest + 1 == ring->points->len ? 0 : ring->oldest + 1;
}

void history_forget(struct input *input, uint32_t group)
{
    struct ring *ring = ring_of(input, group);
    if (ring) {
        g_array_set_size(ring->points, 0);
        ring->oldest = 0;
    }
}

const struct pav_point *history_copy(const struct input *input, uint32_t group, struct pool *pool,
                                     uint64_t *count)
{
    const struct ring *ring = ring_of(input, group);
    *count = ring ? ring->points->len : 0;
    if (*count == 0)
        return NULL;
    const struct pav_point *points = (const struct pav_point *)ring->points->data;
    struct pav_point *copy = pool_new(pool, struct pav_point, *count);
    memcpy(mempcpy(copy, points + ring->oldest, (*count - ring->oldest) * sizeof *copy), points,
           ring->oldest * sizeof *copy);
    return copy;
}
