/* Named stacks as a tree of counted nodes. Stacks share their outer frames, hold nothing of their
 * source, and are freed when the last user lets go, so a table that runs for months stays small. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>
#include <stdbool.h>

/* A frame, which stands for the stack from it outwards. NULL is the empty stack. */
struct call {
    struct call *caller;
    struct pav_frame frame;
    uint64_t path_hash; /* Of the functions' names alone. */
    uint32_t references;
    uint16_t stack_flags; /* pav_frames_flags */
    uint16_t memo;        /* For the table's user; it starts as 0. */
};

struct calls {
    GHashTable *nodes;
};

void calls_init(struct calls *calls);
/* Every reference must have been dropped. */
void calls_clear(struct calls *calls);
/* About how many bytes it holds. */
size_t calls_weight(const struct calls *calls);

/* The caller owns a reference. The tracer's own frames are left out. `stack` may be NULL. */
struct call *calls_add(struct calls *calls, const struct pav_frames *stack);
/* Takes NULL. */
void calls_drop(struct calls *calls, struct call *call);

/* The stack as the SDK has it. It borrows from the tree, and is to be freed with g_free. */
struct pav_frames *call_frames(const struct call *call);

static inline bool call_is_kernel(const struct call *call)
{
    return call->frame.flags & PAV_FRAME_KERNEL;
}

/* Whether its function is one of `names`, which end with NULL. A name may end with `*`. */
bool frame_is_among(const struct pav_frame *frame, const char *const *names);
