/* A captured stack, and the walk that turns it into frames. */
#include <linux/perf_event.h>
#include <string.h>

#include "common/symbols/image.h"
#include "common/symbols/jit.h"
#include "common/symbols/kernel.h"
#include "common/symbols/resolver.h"

#define MAX_FRAMES 4096

/* A chain may lie anywhere in a recording. */
typedef uint64_t chain_word __attribute__((aligned(1)));

struct stack {
    struct pav_stack base;
    struct resolver *resolver;
    struct scene scene;     /* Its capture points into `words`. */
    struct pav_stack *walk; /* NULL until it is resolved. */
    uint64_t words[];
};

struct walker {
    struct resolver *resolver;
    const struct scene *scene;
    struct trail *trail;
    GPtrArray *frames; /* Those of the resolver's draft. */
    uint32_t flags;
    const char *note;
};

static void add_note(struct walker *walker, const char *note)
{
    if (!walker->note)
        walker->note = note;
}

static void truncate_stack(struct walker *walker, const char *note)
{
    walker->flags |= PAV_FRAMES_TRUNCATED;
    add_note(walker, note);
}

static void add_own_frame(struct walker *walker, const struct pav_frame *frame)
{
    g_array_append_vals(walker->resolver->draft.own, frame, 1);
    g_ptr_array_add(walker->frames, NULL);
}

/* An address of the process, and what is there. */
struct site {
    uint64_t address;
    struct module *module; /* NULL if nothing is mapped, */
    struct image *image;   /* as is this, also if the file cannot be read. */
    uint64_t offset;       /* In the module. */
};

static struct site site_at(const struct walker *walker, uint64_t address)
{
    const struct region *region = space_find(walker->scene->user, address);
    if (!region)
        return (struct site){address};
    return (struct site){address, region->module, module_image(region->module, walker->resolver),
                         address - region->start + region->offset};
}

static void add_kernel_frame(struct walker *walker, uint64_t address)
{
    const struct region *region = space_find(walker->scene->kernel, address);
    struct pav_frame frame = {
        .size = sizeof frame,
        .flags = PAV_FRAME_KERNEL,
        .address = address,
        .module = region ? region->module->name : "[kernel]",
    };
    add_note(walker, kernel_name(walker->resolver, address, &frame));
    add_own_frame(walker, &frame);
}

/* Returns whether there is any sign that the address is code. */
static bool add_user_frames(struct walker *walker, struct site site)
{
    if (site.image) {
        const GArray *frames = image_frames(site.image, site.offset, site.module->name);
        for (guint i = 0; i < frames->len; i++)
            g_ptr_array_add(walker->frames, &g_array_index(frames, struct pav_frame, i));
        return true;
    }

    walker->trail->is_partial = true; /* A JIT may name the address later, or name it anew. */
    struct pav_frame frame = {.size = sizeof frame, .address = site.address};
    frame.function = jit_name(walker->resolver, walker->scene->capture.pid, site.address);
    if (frame.function) {
        frame.flags = PAV_FRAME_JIT;
        frame.module = "[jit]";
    } else if (site.module) {
        frame.address = site.offset;
        frame.module = site.module->name;
        add_note(walker, site.module->problem);
    }
    add_own_frame(walker, &frame);
    return frame.module;
}

/* ---- From a copy of the stack ---------------------------------------------------------------- */

/* Assembly with no unwind rule, such as glibc's clone3, as a rule pushes nothing. */
static bool has_return_address_on_top(const struct walker *walker, struct unwinder unwinder)
{
    uint64_t top;
    return unwinder_read(&unwinder, unwinder_register(&unwinder, unwinder.arch->sp), &top) &&
           space_find(walker->scene->user, top);
}

static enum unwind_result step(struct walker *walker, struct unwinder *unwinder, struct site site,
                               bool innermost)
{
    enum unwind_result result =
        site.image ? image_unwind(site.image, site.offset, unwinder) : UNWIND_NO_RULE;
    if (result != UNWIND_NO_RULE)
        return result;
    bool frameless = innermost && (walker->scene->capture.at_entry ||
                                   (site.image && has_return_address_on_top(walker, *unwinder)));
    return frameless ? unwind_from_entry(unwinder) : unwind_by_frame_pointer(unwinder);
}

static bool is_return_probe(const struct walker *walker, uint64_t address)
{
    const struct region *region = space_find(walker->scene->user, address);
    return region && strcmp(region->module->path, "[uprobes]") == 0;
}

static const char *short_copy_note(const struct walker *walker)
{
    if (walker->scene->capture.memory_size == 0)
        return "no copy of the stack was taken, as happens while its top page is being faulted in";
    return walker->resolver->live
               ? "the stack is deeper than the copy taken of it; raise perf.stack-size"
               : "the stack is deeper than the copy taken of it; record with --call-graph "
                 "dwarf,65528";
}

static void unwind(struct walker *walker, struct unwinder *unwinder)
{
    enum unwind_result result = UNWIND_MOVED;
    for (unsigned depth = 0; result == UNWIND_MOVED && depth < MAX_FRAMES; depth++) {
        /* A return address may belong to the next line, or even to the next function. */
        uint64_t pc = unwinder_register(unwinder, unwinder->arch->pc);
        struct site site = site_at(walker, unwinder->interrupted ? pc : pc - 1);
        if (depth && !site.image && is_return_probe(walker, pc)) {
            truncate_stack(walker, "a return probe hides the outer frames");
            return;
        }
        if (!add_user_frames(walker, site) && depth) {
            g_ptr_array_remove_index(walker->frames, walker->frames->len - 1);
            break;
        }
        result = step(walker, unwinder, site, depth == 0);
    }
    if (result != UNWIND_OUTERMOST)
        truncate_stack(walker, unwinder->ran_out ? short_copy_note(walker) : NULL);
}

/* ---- From a chain of frame pointers ---------------------------------------------------------- */

/* A function with no frame pointer, such as libc's `write`, leaves its caller out of the chain.
 * The next return address follows the call to that caller, which gives its name, but no line. */
static void add_skipped_caller(struct walker *walker, struct site inner, uint64_t return_address)
{
    struct site outer = site_at(walker, return_address);
    struct pav_frame frame = {.size = sizeof frame};
    if (!inner.image || !outer.image || !image_lacks_frame_pointer(inner.image, inner.offset) ||
        !image_name_callee(outer.image, outer.offset, &frame))
        return;
    const struct pav_frame *last = walker->frames->pdata[walker->frames->len - 1];
    frame.module = outer.module->name;
    if (frame.function != last->function)
        add_own_frame(walker, &frame);
}

static void follow_user_chain(struct walker *walker, const chain_word *chain, size_t length)
{
    struct site innermost = site_at(walker, chain[0]);
    bool mapped = add_user_frames(walker, innermost);
    guint without_callers = walker->frames->len;
    if (length > 1)
        add_skipped_caller(walker, innermost, chain[1]);
    guint credible = walker->frames->len;
    for (size_t i = 1; i < length && chain[i]; i++)
        if (add_user_frames(walker, site_at(walker, chain[i] - 1)))
            credible = walker->frames->len;

    /* Code without frame pointers sends the kernel's walk off into data. */
    if (mapped && credible < walker->frames->len) {
        g_ptr_array_set_size(walker->frames, (gint)credible);
        truncate_stack(walker, NULL);
    }
    if (mapped && credible == without_callers)
        truncate_stack(walker, "the code has no frame pointers; the perf source and "
                               "perf record --call-graph dwarf need none");
}

/* ---- The whole stack ------------------------------------------------------------------------- */

static bool is_marker(uint64_t word)
{
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Adds the kernel's frames, and finds the user's part of the chain. */
static const chain_word *follow_kernel_chain(struct walker *walker, size_t *user_length)
{
    const struct capture *capture = &walker->scene->capture;
    const chain_word *chain = capture->chain;
    uint64_t context = capture->in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    size_t at = 0;
    for (; at < capture->chain_length; at++) {
        if (is_marker(chain[at]))
            context = chain[at];
        else if (context == (uint64_t)PERF_CONTEXT_USER)
            break;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL && chain[at])
            add_kernel_frame(walker, chain[at] - (walker->frames->len > 0));
    }
    *user_length = 0;
    while (at + *user_length < capture->chain_length && !is_marker(chain[at + *user_length]))
        ++*user_length;
    return *user_length ? chain + at : NULL;
}

static void add_all_frames(struct walker *walker)
{
    const struct capture *capture = &walker->scene->capture;
    if (capture->is_deferred)
        truncate_stack(walker, "deferred call chains are not read; record with --call-graph fp or "
                               "dwarf, and without defer");
    size_t user_length;
    const chain_word *user_chain = follow_kernel_chain(walker, &user_length);
    if (!capture->chain_length && capture->ip && capture->in_kernel)
        add_kernel_frame(walker, capture->ip);

    struct unwinder unwinder;
    if ((capture->memory_size || !user_length) &&
        unwinder_init(&unwinder, walker->resolver->arch, capture, walker->trail))
        unwind(walker, &unwinder);
    else if (user_length)
        follow_user_chain(walker, user_chain, user_length);
    else if (capture->ip && !capture->in_kernel)
        add_user_frames(walker, site_at(walker, capture->ip));
}

static bool lacks_kernel_symbols(const struct resolver *resolver, const struct capture *capture)
{
    if (kernel_is_ready(resolver))
        return false;
    const chain_word *chain = capture->chain;
    for (size_t i = 0; i < capture->chain_length; i++)
        if (chain[i] == (uint64_t)PERF_CONTEXT_KERNEL)
            return true;
    return capture->in_kernel;
}

static struct pav_stack *walk_scene(struct resolver *resolver, const struct scene *scene)
{
    struct pav_stack *known = walks_find(resolver->walks, resolver->arch, scene);
    if (known)
        return known;

    if (lacks_kernel_symbols(resolver, &scene->capture))
        kernel_load(resolver);
    struct trail trail; /* Too large to clear for each walk. */
    trail.is_partial = false;
    trail.n_clues = 0;
    g_mutex_lock(&resolver->lock);
    g_ptr_array_set_size(resolver->draft.frames, 0);
    g_array_set_size(resolver->draft.own, 0);
    struct walker walker = {resolver, scene, &trail, resolver->draft.frames};
    add_all_frames(&walker);
    struct pav_stack *walk = walk_new(&resolver->draft, walker.flags, walker.note);
    g_mutex_unlock(&resolver->lock);
    walks_add(resolver->walks, resolver->arch, scene, &trail, walk);
    return walk;
}

static const struct pav_frames *stack_resolve(struct pav_stack *base)
{
    struct stack *stack = (struct stack *)base;
    stack->walk = walk_scene(stack->resolver, &stack->scene);
    return stack->walk->resolve(stack->walk);
}

static void stack_release(struct pav_stack *base)
{
    struct stack *stack = (struct stack *)base;
    if (stack->walk)
        stack->walk->release(stack->walk);
    space_unref(stack->scene.kernel);
    space_unref(stack->scene.user);
    g_free(stack);
}

static const void *append(uint8_t **cursor, const void *data, size_t size)
{
    const void *copy = *cursor;
    if (size)
        *cursor = mempcpy(*cursor, data, size);
    return copy;
}

struct pav_stack *stack_new(struct resolver *resolver, const struct scene *scene)
{
    /* The kernel's symbols are slow to come, so the thread that wants the names waits for them. */
    if (scene->capture.walk_now && !lacks_kernel_symbols(resolver, &scene->capture))
        return walk_scene(resolver, scene);
    struct pav_stack *known = walks_find(resolver->walks, resolver->arch, scene);
    if (known)
        return known;

    const struct capture *capture = &scene->capture;
    size_t chain_size = capture->chain_length * sizeof(uint64_t);
    size_t registers_size =
        capture->registers ? __builtin_popcountll(capture->register_mask) * sizeof(uint64_t) : 0;
    size_t memory_size = capture->registers ? capture->memory_size : 0;
    size_t size = sizeof(struct stack) + chain_size + registers_size + memory_size;

    struct stack *stack = g_malloc(size);
    *stack = (struct stack){
        .base = {sizeof stack->base, (uint32_t)size, stack_resolve, stack_release},
        .resolver = resolver,
        .scene = {*capture, space_ref(scene->user), space_ref(scene->kernel)},
    };
    uint8_t *cursor = (uint8_t *)stack->words;
    stack->scene.capture.chain = append(&cursor, capture->chain, chain_size);
    if (capture->registers)
        stack->scene.capture.registers = append(&cursor, capture->registers, registers_size);
    stack->scene.capture.memory = append(&cursor, capture->memory, memory_size);
    stack->scene.capture.memory_size = memory_size;
    return &stack->base;
}
