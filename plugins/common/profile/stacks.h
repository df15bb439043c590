/* Call stacks as a tree of functions, in which one number stands for a whole stack. */
#pragma once

#include "profile.h"

#include <glib.h>

#define STACKS_ROOT 0            /* The empty stack. */
#define STACKS_MAX_NODES 1000000 /* Beyond this, a new stack loses its innermost frames. */
#define STACKS_FULL_WARNING "too many distinct stacks: some lack their innermost frames"

#define STACKS_RECENT 1021

/* A frame that is no code, such as [off-cpu]. It is used beside the pav_frame_flags. */
#define STACKS_LABEL (1 << 8)

struct stacks_function {
    const char *name;
    const char *module; /* May be empty. */
    uint32_t flags;
    uint32_t number; /* Its place in stacks.functions. */
    /* Of generated code that awaits its name, as in a pav_frame. */
    int32_t (*name_later)(uint64_t ticket, uint64_t offset, char *name, uint64_t size);
    uint64_t ticket, offset;
    /* Only with `keeps_origins`. Each may be NULL or 0. */
    const char *origin; /* With `line`, it tells the function from others of its name. */
    const char *file;
    uint64_t line;
    const char *signature;
    const char *binary; /* The module's path. */
};

struct stacks_node {
    uint32_t parent; /* Always less than the node's own number, except in the root. */
    uint32_t function;
};

struct stacks {
    GPtrArray *functions; /* struct stacks_function */
    GArray *nodes;        /* struct stacks_node */
    bool full;            /* Some stack has been cut short. */
    /* Set by a user that will call stacks_take_late_names. Each address of generated code that has
     * no name is then a function of its own. */
    bool awaits_names;
    uint32_t n_unnamed;
    /* Set by a user that shows where functions are defined. Overloads, and static functions of one
     * name, are then kept apart. */
    bool keeps_origins;

    GStringChunk *names;
    GHashTable *known_functions;
    /* By the address of the name, since sources hand out the same strings again and again. */
    const struct stacks_function *recent[STACKS_RECENT];
    uint32_t *children; /* Node numbers, hashed by parent and function with open addressing. */
    size_t n_slots;
};

struct stacks *stacks_new(void);
void stacks_free(struct stacks *stacks);

/* The stack `parent` with a label on top. */
uint32_t stacks_add_label(struct stacks *stacks, uint32_t parent, const char *label);
/* The stack `parent` with an entry's frames on top. A wait ends in [off-cpu]. */
uint32_t stacks_add_entry(struct stacks *stacks, uint32_t parent,
                          const struct profile_entry *entry);
/* Rebuilds the tree with the names that have come since. Returns a new array that has the new
 * number of each old node; or NULL if nothing has changed. */
uint32_t *stacks_take_late_names(struct stacks *stacks);

static inline uint32_t stacks_parent(const struct stacks *stacks, uint32_t node)
{
    return g_array_index(stacks->nodes, struct stacks_node, node).parent;
}

static inline const struct stacks_function *stacks_function(const struct stacks *stacks,
                                                            uint32_t node)
{
    return stacks->functions
        ->pdata[g_array_index(stacks->nodes, struct stacks_node, node).function];
}
