#include "stacks.h"

#include <string.h>

enum {
    FIRST_SLOTS = 1024,
    MAX_UNNAMED = 65536,
    /* Labels may go beyond the limit by this much, so that a wait is still marked as one. */
    LABEL_RESERVE = STACKS_MAX_NODES / 4,
};

static guint hash_function(const void *key)
{
    const struct stacks_function *function = key;
    return g_str_hash(function->name) + (guint)function->offset;
}

static gboolean equal_functions(const void *one, const void *other)
{
    const struct stacks_function *a = one;
    const struct stacks_function *b = other;
    return a->flags == b->flags && a->ticket == b->ticket && a->offset == b->offset &&
           a->line == b->line && strcmp(a->name, b->name) == 0 &&
           strcmp(a->module, b->module) == 0 && g_strcmp0(a->origin, b->origin) == 0;
}

static const struct stacks_function *find_function(struct stacks *stacks,
                                                   const struct stacks_function *wanted)
{
    const struct stacks_function **recent =
        &stacks->recent[(uintptr_t)wanted->name % STACKS_RECENT];
    if (!*recent || !equal_functions(*recent, wanted))
        *recent = g_hash_table_lookup(stacks->known_functions, wanted);
    return *recent;
}

static const char *keep_text(struct stacks *stacks, const char *text)
{
    return text ? g_string_chunk_insert_const(stacks->names, text) : NULL;
}

static uint32_t add_function(struct stacks *stacks, const struct stacks_function *wanted)
{
    struct stacks_function *function = g_new(struct stacks_function, 1);
    *function = (struct stacks_function){
        .name = g_string_chunk_insert(stacks->names, wanted->name),
        .module = g_string_chunk_insert_const(stacks->names, wanted->module),
        .flags = wanted->flags,
        .number = stacks->functions->len,
        .name_later = wanted->name_later,
        .ticket = wanted->ticket,
        .offset = wanted->offset,
        .origin = keep_text(stacks, wanted->origin),
        .file = keep_text(stacks, wanted->file),
        .line = wanted->line,
        .signature = keep_text(stacks, wanted->signature),
        .binary = keep_text(stacks, wanted->binary),
    };
    stacks->n_unnamed += wanted->name_later != NULL;
    g_ptr_array_add(stacks->functions, function);
    g_hash_table_add(stacks->known_functions, function);
    return function->number;
}

struct stacks *stacks_new(void)
{
    struct stacks *stacks = g_new(struct stacks, 1);
    *stacks = (struct stacks){
        .functions = g_ptr_array_new_with_free_func(g_free),
        .nodes = g_array_new(FALSE, TRUE, sizeof(struct stacks_node)),
        .names = g_string_chunk_new(1 << 16),
        .known_functions = g_hash_table_new(hash_function, equal_functions),
        .children = g_new0(uint32_t, FIRST_SLOTS),
        .n_slots = FIRST_SLOTS,
    };
    add_function(stacks, &(struct stacks_function){"all", "", STACKS_LABEL});
    g_array_set_size(stacks->nodes, 1);
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    if (!stacks)
        return;
    g_ptr_array_unref(stacks->functions);
    g_array_unref(stacks->nodes);
    g_string_chunk_free(stacks->names);
    g_hash_table_unref(stacks->known_functions);
    g_free(stacks->children);
    g_free(stacks);
}

/* The slot that holds the node's number, or the empty one in which it belongs. */
static uint32_t *find_slot(const struct stacks *stacks, struct stacks_node node)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const struct stacks_node *nodes = &g_array_index(stacks->nodes, struct stacks_node, 0);
    for (size_t at = (((uint64_t)node.parent << 21) + node.function) * golden_ratio >> 32;; at++) {
        uint32_t *slot = &stacks->children[at & (stacks->n_slots - 1)];
        if (*slot == STACKS_ROOT ||
            (nodes[*slot].parent == node.parent && nodes[*slot].function == node.function))
            return slot;
    }
}

static void grow_slots(struct stacks *stacks)
{
    g_free(stacks->children);
    stacks->n_slots *= 2;
    stacks->children = g_new0(uint32_t, stacks->n_slots);
    for (uint32_t i = 1; i < stacks->nodes->len; i++)
        *find_slot(stacks, g_array_index(stacks->nodes, struct stacks_node, i)) = i;
}

/* Returns `parent` if the child is new and there is no room for it. */
static uint32_t add_child(struct stacks *stacks, uint32_t parent,
                          const struct stacks_function *wanted)
{
    const struct stacks_function *known = find_function(stacks, wanted);
    uint32_t child = known ? *find_slot(stacks, (struct stacks_node){parent, known->number}) : 0;
    if (child != STACKS_ROOT)
        return child;
    child = stacks->nodes->len;
    if (child >= STACKS_MAX_NODES + (wanted->flags & STACKS_LABEL ? LABEL_RESERVE : 0)) {
        stacks->full = true;
        return parent;
    }

    struct stacks_node node = {parent, known ? known->number : add_function(stacks, wanted)};
    g_array_append_val(stacks->nodes, node);
    *find_slot(stacks, node) = child;
    if (child > stacks->n_slots / 2)
        grow_slots(stacks);
    return child;
}

uint32_t stacks_add_label(struct stacks *stacks, uint32_t parent, const char *label)
{
    return add_child(stacks, parent, &(struct stacks_function){label, "", STACKS_LABEL});
}

static void read_origin(struct stacks_function *function, const struct pav_frame *frame)
{
    function->file = frame->file;
    if (PAV_HAS(frame, signature)) {
        function->binary = frame->path;
        function->signature = frame->signature;
        if (frame->definition_file) {
            function->origin = function->file = frame->definition_file;
            function->line = frame->definition_line;
            return;
        }
    }
    /* Java's files have no folder, add nothing to the name, and are missing from some frames. */
    bool has_folder = frame->file && strchr(frame->file, '/');
    function->origin = function->signature ? function->signature : has_folder ? frame->file : NULL;
}

static uint32_t add_frame(struct stacks *stacks, uint32_t parent, const struct pav_frame *frame)
{
    struct stacks_function function = {
        .name = frame->function,
        .module = frame->module ? frame->module : "",
        /* A function is the same one whether or not it was inlined. */
        .flags = frame->flags & (PAV_FRAME_KERNEL | PAV_FRAME_JIT),
    };
    char bracketed[256];
    if (!function.name) {
        const char *place = frame->module ? frame->module : "unknown";
        g_snprintf(bracketed, sizeof bracketed, *place == '[' ? "%s" : "[%s]", place);
        function.name = bracketed;
    }
    if (stacks->keeps_origins && frame->function)
        read_origin(&function, frame);
    if (stacks->awaits_names && PAV_HAS(frame, ticket) && frame->name_later &&
        stacks->n_unnamed < MAX_UNNAMED && stacks->nodes->len < STACKS_MAX_NODES / 2) {
        function.name_later = frame->name_later;
        function.ticket = frame->ticket;
        function.offset = frame->offset;
    }
    return add_child(stacks, parent, &function);
}

static struct stacks_function final_function(struct stacks *stacks,
                                             const struct stacks_function *old)
{
    char name[1024];
    if (old->name_later && old->name_later(old->ticket, old->offset, name, sizeof name) == PAV_OK)
        return (struct stacks_function){g_string_chunk_insert_const(stacks->names, name), "[jit]",
                                        PAV_FRAME_JIT};
    struct stacks_function function = *old;
    function.name_later = NULL;
    function.ticket = function.offset = 0;
    return function;
}

uint32_t *stacks_take_late_names(struct stacks *stacks)
{
    if (stacks->n_unnamed == 0)
        return NULL;
    g_autofree struct stacks_function *functions =
        g_new(struct stacks_function, stacks->functions->len);
    for (guint i = 0; i < stacks->functions->len; i++)
        functions[i] = final_function(stacks, stacks->functions->pdata[i]);

    struct stacks *named = stacks_new();
    uint32_t *numbers = g_new0(uint32_t, stacks->nodes->len);
    for (uint32_t i = 1; i < stacks->nodes->len; i++) {
        struct stacks_node node = g_array_index(stacks->nodes, struct stacks_node, i);
        numbers[i] = add_child(named, numbers[node.parent], &functions[node.function]);
    }
    named->full = stacks->full;
    named->awaits_names = true;
    named->keeps_origins = stacks->keeps_origins;
    struct stacks old = *stacks;
    *stacks = *named;
    *named = old;
    stacks_free(named);
    return numbers;
}

uint32_t stacks_add_entry(struct stacks *stacks, uint32_t parent, const struct profile_entry *entry)
{
    uint32_t node = parent;
    for (uint64_t i = entry->frames->count; i-- > 0;) {
        uint32_t caller = node;
        node = add_frame(stacks, caller, entry->frames->frames[i]);
        if (node == caller)
            break;
    }
    if (entry->preempted)
        node = stacks_add_label(stacks, node, "[preempted]");
    if (entry->kind == PROFILE_OFF_CPU)
        return stacks_add_label(stacks, node, "[off-cpu]");
    return node == parent ? stacks_add_label(stacks, node, "[unknown]") : node;
}
