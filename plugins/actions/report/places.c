#include "places.h"

#include <string.h>

#include "common/output/hash.h"

enum { SLOT_BITS = 19, N_SLOTS = 1 << SLOT_BITS };
G_STATIC_ASSERT(N_SLOTS > 2 * PLACES_MAX);

/* The slot that holds the place's number, or the empty one in which it belongs. */
static uint32_t *find_slot(const struct places *places, struct place place)
{
    uint64_t hash = hash_number(hash_number(hash_number(0, place.caller), place.node), place.line);
    for (size_t at = hash >> (64 - SLOT_BITS);; at++) {
        uint32_t *slot = &places->slots[at % N_SLOTS];
        if (*slot == NO_PLACE || memcmp(&places->all[*slot], &place, sizeof place) == 0)
            return slot;
    }
}

struct places places_new(void)
{
    return (struct places){
        .all = g_new0(struct place, PLACES_MAX),
        .count = 1,
        .slots = g_new0(uint32_t, N_SLOTS),
        .path = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
}

void places_clear(struct places *places)
{
    g_clear_pointer(&places->all, g_free);
    g_clear_pointer(&places->slots, g_free);
    g_clear_pointer(&places->path, g_array_unref);
}

static uint32_t intern(struct places *places, struct place wanted)
{
    uint32_t *slot = find_slot(places, wanted);
    if (*slot != NO_PLACE)
        return *slot;
    if (places->count == PLACES_MAX) {
        places->full = true;
        return NO_PLACE;
    }
    places->all[places->count] = wanted;
    return *slot = places->count++;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* 0 for a line of another file, as one that the function's body includes. */
static uint32_t line_of(const struct stacks_function *function, const struct pav_frame *frame)
{
    bool is_own = function->file && frame->file &&
                  (g_str_equal(function->file, frame->file) ||
                   g_str_equal(base_name(function->file), base_name(frame->file)));
    return is_own && frame->line <= INT32_MAX ? (uint32_t)frame->line : 0;
}

uint32_t places_add(struct places *places, const struct stacks *stacks, uint32_t leaf,
                    const struct pav_frames *frames)
{
    GArray *path = g_array_set_size(places->path, 0);
    for (uint32_t node = leaf; node != STACKS_ROOT; node = stacks_parent(stacks, node))
        g_array_append_val(path, node);

    /* The path may be shorter than the frames, or end in labels, so they line up at the root. */
    uint32_t place = NO_PLACE;
    for (guint depth = 0; depth < MIN(path->len, frames->count); depth++) {
        uint32_t node = g_array_index(path, uint32_t, path->len - 1 - depth);
        uint32_t line =
            line_of(stacks_function(stacks, node), frames->frames[frames->count - 1 - depth]);
        if (line == 0)
            continue;
        place = intern(places, (struct place){place, node, line});
        if (place == NO_PLACE)
            return NO_PLACE;
    }
    if (place == NO_PLACE || places->all[place].node == leaf)
        return place;
    return intern(places, (struct place){place, leaf, 0});
}

void places_renumber(struct places *places, const uint32_t *nodes)
{
    memset(places->slots, 0, N_SLOTS * sizeof *places->slots);
    for (uint32_t i = 1; i < places->count; i++) {
        places->all[i].node = nodes[places->all[i].node];
        *find_slot(places, places->all[i]) = i;
    }
}
