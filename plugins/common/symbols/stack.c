/* A captured stack, and the walk that turns it into frames. */
#include <linux/perf_event.h>
#include <string.h>

#include "common/symbols/image.h"
#include "common/symbols/jit.h"
#include "common/symbols/kernel.h"
#include "common/symbols/resolver.h"

#define MAX_FRAMES 4096
#define USUAL_FRAMES 32

struct stack {
    struct pav_stack base;
    struct resolver *resolver;
    struct space *user;
    struct space *kernel;
    struct capture capture; /* Points into `words`. */
    struct pav_frames result;
    GArray *frames;
    const struct pav_frame **pointers;
    uint64_t words[];
};

static void add_note(struct stack *stack, const char *note)
{
    if (!stack->result.note)
        stack->result.note = note;
}

static void truncate_stack(struct stack *stack, const char *note)
{
    stack->result.flags |= PAV_FRAMES_TRUNCATED;
    add_note(stack, note);
}

static uint64_t offset_in(const struct region *region, uint64_t address)
{
    return address - region->start + region->offset;
}

static struct image *image_of(const struct stack *stack, const struct region *region)
{
    return region ? module_image(region->module, stack->resolver) : NULL;
}

static void add_kernel_frame(struct stack *stack, uint64_t address)
{
    const struct region *region = space_find(stack->kernel, address);
    struct pav_frame frame = {
        .size = sizeof frame,
        .flags = PAV_FRAME_KERNEL,
        .address = address,
        .module = region ? region->module->name : "[kernel]",
    };
    add_note(stack, kernel_name(stack->resolver, address, &frame));
    g_array_append_val(stack->frames, frame);
}

/* Returns whether there is any sign that the address is code. */
static bool add_user_frames(struct stack *stack, uint64_t address)
{
    const struct region *region = space_find(stack->user, address);
    struct image *image = image_of(stack, region);
    if (image) {
        guint first = stack->frames->len;
        image_name(image, offset_in(region, address), stack->frames);
        for (guint i = first; i < stack->frames->len; i++)
            g_array_index(stack->frames, struct pav_frame, i).module = region->module->name;
        return true;
    }

    struct pav_frame frame = {.size = sizeof frame, .address = address};
    frame.function = jit_name(stack->resolver, stack->capture.pid, address);
    if (frame.function) {
        frame.flags = PAV_FRAME_JIT;
        frame.module = "[jit]";
    } else if (region) {
        frame.address = offset_in(region, address);
        frame.module = region->module->name;
        add_note(stack, region->module->problem);
    }
    g_array_append_val(stack->frames, frame);
    return frame.module;
}

/* ---- From a copy of the stack ---------------------------------------------------------------- */

/* Assembly with no unwind rule, such as glibc's clone3, as a rule pushes nothing. */
static bool has_return_address_on_top(const struct stack *stack, struct unwinder unwinder)
{
    uint64_t top;
    return unwinder_read(&unwinder, unwinder.registers[unwinder.arch->sp], &top) &&
           space_find(stack->user, top);
}

static enum unwind_result step(struct stack *stack, struct unwinder *unwinder, uint64_t address,
                               bool innermost)
{
    const struct region *region = space_find(stack->user, address);
    struct image *image = image_of(stack, region);
    enum unwind_result result =
        image ? image_unwind(image, offset_in(region, address), unwinder) : UNWIND_NO_RULE;
    if (result != UNWIND_NO_RULE)
        return result;
    bool frameless = innermost && (stack->capture.at_entry ||
                                   (image && has_return_address_on_top(stack, *unwinder)));
    return frameless ? unwind_from_entry(unwinder) : unwind_by_frame_pointer(unwinder);
}

static bool is_return_probe(const struct stack *stack, uint64_t address)
{
    const struct region *region = space_find(stack->user, address);
    return region && strcmp(region->module->path, "[uprobes]") == 0;
}

static void unwind(struct stack *stack, struct unwinder *unwinder)
{
    enum unwind_result result = UNWIND_MOVED;
    for (unsigned depth = 0; result == UNWIND_MOVED && depth < MAX_FRAMES; depth++) {
        /* A return address may belong to the next line, or even to the next function. */
        uint64_t pc = unwinder->registers[unwinder->arch->pc];
        uint64_t address = unwinder->interrupted ? pc : pc - 1;
        if (depth && is_return_probe(stack, pc)) {
            truncate_stack(stack, "a return probe hides the outer frames");
            return;
        }
        if (!add_user_frames(stack, address) && depth) {
            g_array_set_size(stack->frames, stack->frames->len - 1);
            break;
        }
        result = step(stack, unwinder, address, depth == 0);
    }
    if (result != UNWIND_OUTERMOST)
        truncate_stack(stack,
                       unwinder->ran_out ? "the stack is deeper than the copy taken of it" : NULL);
}

/* ---- From a chain of frame pointers ---------------------------------------------------------- */

/* A function with no frame pointer, such as libc's `write`, leaves its caller out of the chain.
 * The next return address follows the call to that caller, which gives its name, but no line. */
static void add_skipped_caller(struct stack *stack, uint64_t innermost, uint64_t return_address)
{
    const struct region *inner = space_find(stack->user, innermost);
    const struct region *outer = space_find(stack->user, return_address);
    struct image *inner_image = image_of(stack, inner);
    struct image *outer_image = image_of(stack, outer);
    struct pav_frame frame = {.size = sizeof frame};
    if (!inner_image || !outer_image ||
        !image_lacks_frame_pointer(inner_image, offset_in(inner, innermost)) ||
        !image_name_callee(outer_image, offset_in(outer, return_address), &frame))
        return;
    const struct pav_frame *last =
        &g_array_index(stack->frames, struct pav_frame, stack->frames->len - 1);
    frame.module = outer->module->name;
    if (frame.function != last->function)
        g_array_append_val(stack->frames, frame);
}

static void follow_user_chain(struct stack *stack, const uint64_t *chain, size_t length)
{
    bool mapped = add_user_frames(stack, chain[0]);
    guint without_callers = stack->frames->len;
    if (length > 1)
        add_skipped_caller(stack, chain[0], chain[1]);
    guint credible = stack->frames->len;
    for (size_t i = 1; i < length && chain[i]; i++)
        if (add_user_frames(stack, chain[i] - 1))
            credible = stack->frames->len;

    /* Code without frame pointers sends the kernel's walk off into data. */
    if (mapped && credible < stack->frames->len) {
        g_array_set_size(stack->frames, credible);
        truncate_stack(stack, NULL);
    }
    if (mapped && credible == without_callers)
        truncate_stack(stack, "the code has no frame pointers; the perf source and "
                              "perf record --call-graph dwarf need none");
}

/* ---- The whole stack ------------------------------------------------------------------------- */

static bool is_marker(uint64_t word)
{
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Adds the kernel's frames, and finds the user's part of the chain. */
static const uint64_t *follow_kernel_chain(struct stack *stack, size_t *user_length)
{
    const struct capture *capture = &stack->capture;
    const uint64_t *chain = capture->chain;
    uint64_t context = capture->in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    size_t at = 0;
    for (; at < capture->chain_length; at++) {
        if (is_marker(chain[at]))
            context = chain[at];
        else if (context == (uint64_t)PERF_CONTEXT_USER)
            break;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL && chain[at])
            add_kernel_frame(stack, chain[at] - (stack->frames->len > 0));
    }
    *user_length = 0;
    while (at + *user_length < capture->chain_length && !is_marker(chain[at + *user_length]))
        ++*user_length;
    return chain + at;
}

static void walk(struct stack *stack)
{
    const struct capture *capture = &stack->capture;
    size_t user_length;
    const uint64_t *user_chain = follow_kernel_chain(stack, &user_length);
    if (!capture->chain_length && capture->ip && capture->in_kernel)
        add_kernel_frame(stack, capture->ip);

    struct unwinder unwinder;
    if ((capture->memory_size || !user_length) &&
        unwinder_init(&unwinder, stack->resolver->arch, capture))
        unwind(stack, &unwinder);
    else if (user_length)
        follow_user_chain(stack, user_chain, user_length);
    else if (capture->ip && !capture->in_kernel)
        add_user_frames(stack, capture->ip);
}

static const struct pav_frames *stack_resolve(struct pav_stack *base)
{
    struct stack *stack = (struct stack *)base;
    stack->frames = g_array_sized_new(FALSE, FALSE, sizeof(struct pav_frame), USUAL_FRAMES);
    g_mutex_lock(&stack->resolver->lock);
    walk(stack);
    g_mutex_unlock(&stack->resolver->lock);

    guint count = stack->frames->len;
    stack->pointers = g_new(const struct pav_frame *, count);
    for (guint i = 0; i < count; i++)
        stack->pointers[i] = &g_array_index(stack->frames, struct pav_frame, i);
    stack->result.frames = stack->pointers;
    stack->result.count = count;
    return count ? &stack->result : NULL;
}

static void stack_release(struct pav_stack *base)
{
    struct stack *stack = (struct stack *)base;
    if (stack->frames)
        g_array_unref(stack->frames);
    g_free(stack->pointers);
    space_unref(stack->kernel);
    space_unref(stack->user);
    g_free(stack);
}

static const void *append(uint8_t **cursor, const void *data, size_t size)
{
    const void *copy = *cursor;
    if (size)
        *cursor = mempcpy(*cursor, data, size);
    return copy;
}

struct pav_stack *stack_new(struct resolver *resolver, struct space *user, struct space *kernel,
                            const struct capture *capture)
{
    size_t chain_size = capture->chain_length * sizeof(uint64_t);
    size_t registers_size =
        capture->registers ? __builtin_popcountll(capture->register_mask) * sizeof(uint64_t) : 0;
    size_t memory_size = capture->registers ? capture->memory_size : 0;
    size_t size = sizeof(struct stack) + chain_size + registers_size + memory_size;

    struct stack *stack = g_malloc(size);
    *stack = (struct stack){
        .base = {sizeof stack->base, (uint32_t)size, stack_resolve, stack_release},
        .resolver = resolver,
        .user = space_ref(user),
        .kernel = space_ref(kernel),
        .capture = *capture,
        .result = {.size = sizeof stack->result},
    };
    uint8_t *cursor = (uint8_t *)stack->words;
    stack->capture.chain = append(&cursor, capture->chain, chain_size);
    if (capture->registers)
        stack->capture.registers = append(&cursor, capture->registers, registers_size);
    stack->capture.memory = append(&cursor, capture->memory, memory_size);
    stack->capture.memory_size = memory_size;
    return &stack->base;
}
