/* Remembers finished walks. A program comes by the same path again and again, and comparing the few
 * words that a walk depended on costs far less than copying, unwinding and naming the stack. */
#pragma once

#include <glib.h>

#include "common/symbols/space.h"
#include "common/symbols/unwind.h"

/* A capture, and the mappings that give its addresses their meaning. */
struct scene {
    struct capture capture;
    struct space *user;
    struct space *kernel;
};

/* The frames of a walk in progress, innermost first. Most belong to an image, and are not copied.
 */
struct draft {
    GPtrArray *frames; /* NULL stands for the next of `own`, */
    GArray *own;       /* which are struct pav_frame. */
};

/* A stack that is resolved from the start, and that several rows may hold. */
struct pav_stack *walk_new(const struct draft *draft, uint32_t flags, const char *note);

/* Any thread may use it. */
struct walks;

struct walks *walks_new(void);
void walks_free(struct walks *walks);

/* A reference to the walk that this scene is sure to give; NULL if none is known. */
struct pav_stack *walks_find(struct walks *walks, const struct arch *arch,
                             const struct scene *scene);
/* Takes a reference of its own. The oldest similar walk may have to make room. */
void walks_add(struct walks *walks, const struct arch *arch, const struct scene *scene,
               const struct trail *trail, struct pav_stack *walk);
