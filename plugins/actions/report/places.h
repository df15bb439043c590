/* The lines of source that stacks pass through. A place is a node of the call tree, the line that
 * it was at, and its caller's place, so one number stands for all the lines of a stack. They are
 * kept beside the tree, so that a profile with too many lines loses only lines. */
#pragma once

#include "common/profile/stacks.h"

#define NO_PLACE 0
#define PLACES_MAX 200000

struct place {
    uint32_t caller; /* The nearest that has a line. Less than the place's own number. */
    uint32_t node;
    uint32_t line; /* In the file of the node's function; 0 if unknown. */
};

struct places {
    struct place *all;
    uint32_t count;  /* With NO_PLACE. */
    bool full;       /* Some stack has got no place. */
    uint32_t *slots; /* Their numbers, hashed with open addressing. */
    GArray *path;
};

struct places places_new(void);
void places_clear(struct places *places);
/* The place of the frames that led to `leaf`, or NO_PLACE if they have no lines. */
uint32_t places_add(struct places *places, const struct stacks *stacks, uint32_t leaf,
                    const struct pav_frames *frames);
/* Follows stacks_take_late_names. */
void places_renumber(struct places *places, const uint32_t *nodes);
