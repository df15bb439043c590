#include "tree.h"

static void context_clear(void *context)
{
    g_free(((struct context *)context)->links);
}

/* A context's parent and routine, as the key under which it is found. */
static guint hash_edge(const void *key)
{
    return (guint)(*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static uint64_t edge(uint32_t parent, uint32_t routine)
{
    return (uint64_t)parent << 32 | routine;
}

void tree_init(struct tree *tree)
{
    tree->contexts = g_array_new(FALSE, TRUE, sizeof(struct context));
    g_array_set_clear_func(tree->contexts, context_clear);
    g_array_set_size(tree->contexts, 1);
    tree->children = g_hash_table_new_full(hash_edge, g_int64_equal, g_free, NULL);
}

void tree_clear(struct tree *tree)
{
    g_clear_pointer(&tree->contexts, g_array_unref);
    g_clear_pointer(&tree->children, g_hash_table_unref);
}

void tree_reset(struct tree *tree)
{
    for (uint32_t i = 0; i < tree_size(tree); i++) {
        struct context *context = tree_at(tree, i);
        context_clear(context);
        *context = (struct context){.parent = context->parent, .routine = context->routine};
    }
}

uint32_t tree_find(const struct tree *tree, uint32_t parent, uint32_t routine)
{
    uint64_t key = edge(parent, routine);
    uint32_t child = GPOINTER_TO_UINT(g_hash_table_lookup(tree->children, &key));
    return child == CONTEXT_ROOT ? CONTEXT_NONE : child;
}

uint32_t tree_add(struct tree *tree, uint32_t parent, uint32_t routine)
{
    uint32_t child = tree_find(tree, parent, routine);
    if (child != CONTEXT_NONE || tree_size(tree) == TREE_MAX_CONTEXTS)
        return child;

    uint64_t key = edge(parent, routine);
    struct context context = {.parent = parent, .routine = routine};
    child = tree_size(tree);
    g_array_append_val(tree->contexts, context);
    g_hash_table_insert(tree->children, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(child));
    return child;
}

bool tree_is_within(const struct tree *tree, uint32_t context, uint32_t ancestor)
{
    while (context > ancestor)
        context = tree_at(tree, context)->parent;
    return context == ancestor;
}

uint64_t tree_total_calls(const struct tree *tree)
{
    uint64_t calls = 0;
    for (uint32_t i = 0; i < tree_size(tree); i++)
        calls += tree_at(tree, i)->calls;
    return calls;
}

/* ---- Counts ---------------------------------------------------------------------------------- */

void context_add_burst(struct context *context, uint64_t calls)
{
    unsigned bucket = calls == 1 ? 0 : 64 - (unsigned)__builtin_clzll(calls - 1);
    context->spread[MIN(bucket, SPREAD_BUCKETS - 1)]++;
    context->squares += (double)calls * (double)calls;
}

static struct link *find_link(const struct context *context, struct link wanted)
{
    for (uint32_t i = 0; i < context->n_links; i++) {
        struct link *link = &context->links[i];
        if (link->other == wanted.other && link->kind == wanted.kind && link->slot == wanted.slot)
            return link;
    }
    return NULL;
}

static struct link *make_room_for_link(struct context *context)
{
    if (context->n_links < CONTEXT_MAX_LINKS) {
        context->links = g_renew(struct link, context->links, context->n_links + 1);
        return &context->links[context->n_links++];
    }
    struct link *rarest = context->links;
    for (uint32_t i = 1; i < context->n_links; i++) {
        if (context->links[i].count < rarest->count)
            rarest = &context->links[i];
    }
    return rarest;
}

void context_add_link(struct context *context, struct link link)
{
    struct link *known = find_link(context, link);
    if (known)
        known->count += link.count;
    else
        *make_room_for_link(context) = link;
}

uint64_t context_count_link(const struct context *context, struct link link)
{
    const struct link *known = find_link(context, link);
    return known ? known->count : 0;
}

const struct link *context_commonest_link(const struct context *context, enum link_kind kind)
{
    const struct link *commonest = NULL;
    for (uint32_t i = 0; i < context->n_links; i++) {
        const struct link *link = &context->links[i];
        if (link->kind == kind && (!commonest || link->count > commonest->count))
            commonest = link;
    }
    return commonest;
}

/* ---- Merging --------------------------------------------------------------------------------- */

/* Where a context of the tree being merged ends up. */
struct landing {
    uint32_t context; /* Its own or, if it is hidden, its caller's. */
    bool hidden;
    /* Bursts were measured against a hidden parent, which itself came in bursts of about this. */
    double bunching;
};

static struct landing land(struct tree *tree, const struct context *source,
                           const struct landing *parent, bool hidden)
{
    uint32_t context = hidden ? CONTEXT_NONE : tree_add(tree, parent->context, source->routine);
    if (context != CONTEXT_NONE)
        return (struct landing){.context = context, .bunching = 1};

    double burst = source->calls > 0 ? source->squares / (double)source->calls : 1;
    return (struct landing){parent->context, true, parent->bunching * MAX(burst, 1)};
}

static void merge_counts(struct context *context, const struct context *source,
                         const struct landing *landings)
{
    context->calls += source->calls;
    context->squares += source->squares * landings[source->parent].bunching;
    for (unsigned i = 0; i < SPREAD_BUCKETS; i++)
        context->spread[i] += source->spread[i];
    for (uint32_t i = 0; i < source->n_links; i++) {
        struct link link = source->links[i];
        if (link_names_context(&link)) {
            if (landings[link.other].hidden)
                continue;
            link.other = landings[link.other].context;
        }
        context_add_link(context, link);
    }
}

void tree_merge(struct tree *tree, const struct tree *from, const bool *hidden)
{
    g_autofree struct landing *landings = g_new(struct landing, tree_size(from));
    landings[CONTEXT_ROOT] = (struct landing){.context = CONTEXT_ROOT, .bunching = 1};
    for (uint32_t i = 1; i < tree_size(from); i++) {
        const struct context *source = tree_at(from, i);
        landings[i] =
            land(tree, source, &landings[source->parent], hidden && hidden[source->routine]);
    }
    for (uint32_t i = 0; i < tree_size(from); i++) {
        struct context *context = tree_at(tree, landings[i].context);
        context->samples += tree_at(from, i)->samples;
        if (!landings[i].hidden)
            merge_counts(context, tree_at(from, i), landings);
    }
}

void tree_extend(struct tree *tree, const struct tree *longer)
{
    for (uint32_t i = tree_size(tree); i < tree_size(longer); i++)
        tree_add(tree, tree_at(longer, i)->parent, tree_at(longer, i)->routine);
}
