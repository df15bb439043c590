#include "methods.h"

#include "common/parse/cursor.h"
#include "process.h"

enum {
    PAGE_BITS = 12,
    LARGEST_METHOD = 1 << 20,
    MOST_PER_PAGE = 2048, /* Dynamic methods come and go at the same addresses. */
    MOST_RANGES = 4 << 20,
    METHOD_IS_DYNAMIC = 1,
};

struct method {
    uint64_t id;
    uint64_t start;
    uint32_t size;
    bool is_dynamic;
    uint64_t module;
    int64_t since; /* A load gives only this end of its life, and an unload only the other. */
    int64_t until;
    const char *name;
};

struct dotnet_methods {
    GMutex lock;         /* Of the next five. */
    GHashTable *pages;   /* A page number to a GArray of the methods that overlap the page. */
    GHashTable *modules; /* An id to its name. */
    GStringChunk *names;
    size_t n_ranges;
    bool has_rundown;

    GMutex finder_lock; /* Of the rest. */
    struct dotnet_method_finder finder;
    GHashTable *nameless; /* Addresses that the finder has been asked about in vain. */
};

struct managed_stack {
    struct pav_stack stack;
    struct dotnet_methods *methods;
    int64_t time;
    struct pav_frames result;
    const struct pav_frame **pointers;
    struct pav_frame frames[];
};

static GHashTable *table_by_address(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_value);
}

static void *address_key(uint64_t address)
{
    return g_memdup2(&address, sizeof address);
}

struct dotnet_methods *dotnet_methods_new(const struct dotnet_method_finder *finder)
{
    struct dotnet_methods *methods = g_atomic_rc_box_new0(struct dotnet_methods);
    g_mutex_init(&methods->lock);
    g_mutex_init(&methods->finder_lock);
    methods->pages = table_by_address((GDestroyNotify)g_array_unref);
    methods->modules = table_by_address(NULL);
    methods->nameless = table_by_address(NULL);
    methods->names = g_string_chunk_new(4096);
    if (finder)
        methods->finder = *finder;
    return methods;
}

static void methods_clear(void *data)
{
    struct dotnet_methods *methods = data;
    if (methods->finder.free)
        methods->finder.free(methods->finder.context);
    g_hash_table_unref(methods->pages);
    g_hash_table_unref(methods->modules);
    g_hash_table_unref(methods->nameless);
    g_string_chunk_free(methods->names);
    g_mutex_clear(&methods->lock);
    g_mutex_clear(&methods->finder_lock);
}

void dotnet_methods_unref(struct dotnet_methods *methods)
{
    g_atomic_rc_box_release_full(methods, methods_clear);
}

/* ---- Learning -------------------------------------------------------------------------------- */

static void add_to_page(struct dotnet_methods *methods, uint64_t number, const struct method *new)
{
    GArray *page = g_hash_table_lookup(methods->pages, &number);
    if (!page) {
        page = g_array_new(false, false, sizeof(struct method));
        g_hash_table_insert(methods->pages, address_key(number), page);
    }
    for (guint i = 0; i < page->len; i++) {
        struct method *old = &g_array_index(page, struct method, i);
        if (old->start == new->start && old->name == new->name && old->until == INT64_MAX &&
            old->since >= new->since && old->since <= new->until) {
            old->until = new->until;
            old->size = MAX(old->size, new->size);
            old->module = old->module ? old->module : new->module;
            return;
        }
    }
    if (page->len == MOST_PER_PAGE)
        g_array_remove_index(page, 0);
    else
        methods->n_ranges++;
    g_array_append_val(page, *new);
}

static void learn_method(struct dotnet_methods *methods, enum dotnet_use use, int64_t time,
                         struct cursor in)
{
    struct method method = {
        .since = use == DOTNET_USE_METHOD_LOAD ? time : INT64_MIN,
        .until = use == DOTNET_USE_METHOD_UNLOAD ? time : INT64_MAX,
    };
    method.id = cursor_u64(&in);
    if (use != DOTNET_USE_METHOD_ENTRY) {
        method.module = cursor_u64(&in);
        method.start = cursor_u64(&in);
        method.size = cursor_u32(&in);
        cursor_u32(&in); /* MethodToken */
        method.is_dynamic = cursor_u32(&in) & METHOD_IS_DYNAMIC;
    }
    g_autofree char *type = cursor_utf16_text(&in);
    g_autofree char *member = cursor_utf16_text(&in);
    if (use == DOTNET_USE_METHOD_ENTRY) {
        cursor_utf16(&in); /* MethodSignature */
        method.start = cursor_u64(&in);
        method.size = method.start != 0;
    }
    if (in.overrun || method.size == 0 || methods->n_ranges >= MOST_RANGES)
        return;

    method.is_dynamic &= !g_str_has_prefix(member, "IL_STUB_"); /* The runtime keeps its own. */
    g_autofree char *name = g_strconcat(type, *type ? "." : "", member, NULL);
    method.name = g_string_chunk_insert_const(methods->names, name);
    uint64_t last = (method.start + MIN(method.size, LARGEST_METHOD) - 1) >> PAGE_BITS;
    for (uint64_t page = method.start >> PAGE_BITS; page <= last; page++)
        add_to_page(methods, page, &method);
    methods->has_rundown |= use == DOTNET_USE_METHOD_PRESENT;
}

static void learn_module(struct dotnet_methods *methods, struct cursor in)
{
    uint64_t id = cursor_u64(&in);
    cursor_u64(&in); /* AssemblyID */
    cursor_u64(&in); /* ModuleFlags and Reserved1 */
    g_autofree char *path = cursor_utf16_text(&in);
    g_autofree char *name = dotnet_path_stem(path);
    if (!in.overrun)
        g_hash_table_insert(methods->modules, address_key(id),
                            g_string_chunk_insert_const(methods->names, name));
}

void dotnet_methods_learn(struct dotnet_methods *methods, enum dotnet_use use, int64_t time,
                          const uint8_t *payload, size_t size)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&methods->lock);
    if (use == DOTNET_USE_MODULE)
        learn_module(methods, cursor_over(payload, size));
    else
        learn_method(methods, use, time, cursor_over(payload, size));
}

/* ---- Naming ---------------------------------------------------------------------------------- */

/* Of the methods that may have been there then, the one whose life is known most narrowly. */
static const struct method *method_at(const struct dotnet_methods *methods, uint64_t address,
                                      int64_t time)
{
    uint64_t number = address >> PAGE_BITS;
    const GArray *page = g_hash_table_lookup(methods->pages, &number);
    const struct method *best = NULL;
    for (guint i = 0; page && i < page->len; i++) {
        const struct method *method = &g_array_index(page, struct method, i);
        if (address - method->start >= method->size || time < method->since || time > method->until)
            continue;
        if (!best || method->since > best->since ||
            (method->since == best->since && method->until < best->until))
            best = method;
    }
    return best;
}

bool dotnet_methods_find(struct dotnet_methods *methods, uint64_t address, int64_t time,
                         struct dotnet_method *found)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&methods->lock);
    const struct method *method = method_at(methods, address, time);
    if (method)
        *found = (struct dotnet_method){method->id, method->start, method->name,
                                        g_hash_table_lookup(methods->modules, &method->module),
                                        method->is_dynamic};
    return method;
}

/* Returns whether it named them all. */
static bool name_frames(struct managed_stack *stack)
{
    struct dotnet_methods *methods = stack->methods;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&methods->lock);
    bool complete = true;
    for (size_t i = 0; i < stack->result.count; i++) {
        struct pav_frame *frame = &stack->frames[i];
        const struct method *method = method_at(methods, frame->address, stack->time);
        if (method) {
            frame->flags = PAV_FRAME_JIT;
            frame->function = method->name;
            frame->module = g_hash_table_lookup(methods->modules, &method->module);
        }
        complete &= frame->module != NULL;
    }
    stack->result.note =
        complete || methods->has_rundown
            ? NULL
            : "the trace has no rundown, which names precompiled and older methods";
    return complete;
}

static void find_missing_methods(struct managed_stack *stack)
{
    struct dotnet_methods *methods = stack->methods;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&methods->finder_lock);
    bool asked = false;
    for (size_t i = 0; i < stack->result.count; i++) {
        const struct pav_frame *frame = &stack->frames[i];
        if (frame->module || g_hash_table_contains(methods->nameless, &frame->address))
            continue;
        if (!asked) {
            methods->finder.find(methods->finder.context, methods, stack->time);
            name_frames(stack);
            asked = true;
        }
        if (!frame->module)
            g_hash_table_add(methods->nameless, address_key(frame->address));
    }
}

static const struct pav_frames *resolve_stack(struct pav_stack *base)
{
    struct managed_stack *stack = (struct managed_stack *)base;
    if (!name_frames(stack) && stack->methods->finder.find)
        find_missing_methods(stack);
    stack->pointers = g_new(const struct pav_frame *, stack->result.count);
    for (size_t i = 0; i < stack->result.count; i++)
        stack->pointers[i] = &stack->frames[i];
    stack->result.frames = stack->pointers;
    return &stack->result;
}

static void release_stack(struct pav_stack *base)
{
    struct managed_stack *stack = (struct managed_stack *)base;
    dotnet_methods_unref(stack->methods);
    g_free(stack->pointers);
    g_free(stack);
}

struct pav_stack *dotnet_methods_stack(struct dotnet_methods *methods, int64_t time,
                                       const uint8_t *addresses, size_t size, size_t pointer_size)
{
    size_t count = size / pointer_size;
    size_t weight = sizeof(struct managed_stack) + count * sizeof(struct pav_frame);
    struct managed_stack *stack = g_malloc(weight);
    *stack = (struct managed_stack){
        .stack = {sizeof stack->stack, weight, resolve_stack, release_stack},
        .methods = g_atomic_rc_box_acquire(methods),
        .time = time,
        .result = {.size = sizeof stack->result, .count = count},
    };
    for (size_t i = 0; i < count; i++)
        stack->frames[i] = (struct pav_frame){
            .size = sizeof(struct pav_frame),
            .address = load_uint(addresses + i * pointer_size, pointer_size),
        };
    return &stack->stack;
}
