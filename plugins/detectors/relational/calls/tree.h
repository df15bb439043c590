/* The calling contexts of a run, and what was counted in each. A context is a path of probed
 * functions from a root that all threads share. It always comes after its parent. */
#pragma once

#include "detectors/relational/routines.h"

#define CONTEXT_ROOT 0
#define CONTEXT_NONE UINT32_MAX
#define TREE_MAX_CONTEXTS 100000
#define CONTEXT_MAX_LINKS 48

/* Calls within one call of the parent: 1, 2, 3-4, 5-8, ..., and the rest. */
#define SPREAD_BUCKETS 16

/* What a call had to do with an earlier one. */
enum link_kind {
    LINK_AFTER,   /* It came straight after its sibling context `other`. */
    LINK_USED_BY, /* Its key in `slot` was last an argument of context `other`. */
    LINK_MADE_BY, /* Its argument in `slot` was last returned by routine `other`. */
    LINK_GUARD,   /* It came straight after routine `other` returned the `slot` of enum sign. */
    N_LINK_KINDS
};

enum sign { SIGN_ZERO, SIGN_NEGATIVE, SIGN_POSITIVE, SIGN_UNKNOWN };

/* A key's slot is the number of the argument, or this. */
#define SLOT_RESULT 255

struct link {
    uint8_t kind;
    uint8_t slot;
    uint32_t other;
    uint64_t count;
};

struct context {
    uint32_t parent;
    uint32_t routine; /* The same as the parent's for the recursive calls within it. */
    uint64_t calls;
    uint64_t samples; /* Of CPU time, while it was the innermost. */
    double squares;   /* The sum, over the parent's calls, of the square of its calls in each. */
    uint64_t spread[SPREAD_BUCKETS];
    struct link *links;
    uint32_t n_links;
};

struct tree {
    GArray *contexts;
    GHashTable *children;
};

void tree_init(struct tree *tree);
void tree_clear(struct tree *tree);
/* Zeroes the counts, and keeps the contexts and their numbers. */
void tree_reset(struct tree *tree);

static inline uint32_t tree_size(const struct tree *tree)
{
    return tree->contexts->len;
}

/* Valid until a context is added. */
static inline struct context *tree_at(const struct tree *tree, uint32_t context)
{
    return &g_array_index(tree->contexts, struct context, context);
}

/* Each returns CONTEXT_NONE: the first if there is no such context, the second if it is new and
 * the tree is full. */
uint32_t tree_find(const struct tree *tree, uint32_t parent, uint32_t routine);
uint32_t tree_add(struct tree *tree, uint32_t parent, uint32_t routine);
/* Whether `context` is `ancestor` or lies under it. */
bool tree_is_within(const struct tree *tree, uint32_t context, uint32_t ancestor);
uint64_t tree_total_calls(const struct tree *tree);

/* Adds the counts of `from`. Routines marked in `hidden`, which may be NULL, are treated as if they
 * had been inlined: their callees and their time go to their callers. */
void tree_merge(struct tree *tree, const struct tree *from, const bool *hidden);
/* Adds, with no counts, the contexts by which `longer` goes on where `tree` ends. */
void tree_extend(struct tree *tree, const struct tree *longer);

/* Notes that one call of the parent held `calls` of these; at least one. */
void context_add_burst(struct context *context, uint64_t calls);
/* When there is no room, the rarest link gives way. */
void context_add_link(struct context *context, struct link link);
/* The count of the link that matches in all else. */
uint64_t context_count_link(const struct context *context, struct link link);
/* The link of a kind with the highest count, or NULL. */
const struct link *context_commonest_link(const struct context *context, enum link_kind kind);

static inline bool link_names_context(const struct link *link)
{
    return link->kind == LINK_AFTER || link->kind == LINK_USED_BY;
}
