/* A stack that has been captured, and is named when it is first asked for. */
#include <string.h>

#include "stacks/kernel.h"
#include "stacks/walk.h"

GMutex naming_lock;

struct stack {
    struct pav_stack base;
    struct resolver *resolver;
    struct sample_context sample; /* It points into `words`. */
    struct pav_stack *resolved;   /* NULL until then. */
    uint64_t words[];
};

static bool lacks_kernel_symbols(const struct resolver *resolver, const struct pav_capture *capture)
{
    return !kernel_is_ready(resolver) && walk_has_kernel_frames(capture);
}

static struct pav_stack *find_cached(struct resolver *resolver, const struct sample_context *sample)
{
    return sample->n_runtimes ? NULL : stack_cache_find(resolver->cache, resolver->arch, sample);
}

static struct pav_stack *resolve_sample(struct resolver *resolver,
                                        const struct sample_context *sample)
{
    struct pav_stack *stack = find_cached(resolver, sample);
    if (stack)
        return stack;

    if (lacks_kernel_symbols(resolver, &sample->capture))
        kernel_load(resolver);
    struct cache_key key; /* Too large to clear for each stack. */
    key.is_incomplete = false;
    key.n_dependencies = 0;
    g_mutex_lock(&naming_lock);
    stack = walk_sample(resolver, sample, &key);
    g_mutex_unlock(&naming_lock);
    stack_cache_add(resolver->cache, resolver->arch, sample, &key, stack);
    return stack;
}

static const struct pav_frames *stack_resolve(struct pav_stack *base)
{
    struct stack *stack = (struct stack *)base;
    stack->resolved = resolve_sample(stack->resolver, &stack->sample);
    return stack->resolved->resolve(stack->resolved);
}

static void stack_release(struct pav_stack *base)
{
    struct stack *stack = (struct stack *)base;
    if (stack->resolved)
        stack->resolved->release(stack->resolved);
    runtimes_unref(stack->sample.runtimes);
    perf_map_unref(stack->sample.perf_map);
    space_unref(stack->sample.kernel);
    space_unref(stack->sample.user);
    g_free(stack);
}

static size_t words_for(size_t size)
{
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static void *append(uint64_t **cursor, const void *data, size_t size)
{
    void *copy = size ? memcpy(*cursor, data, size) : *cursor;
    *cursor += words_for(size);
    return copy;
}

static struct pav_stack *copy_sample(struct resolver *resolver, const struct sample_context *sample)
{
    const struct pav_capture *capture = &sample->capture;
    size_t n_registers = capture->registers ? __builtin_popcountll(capture->register_mask) : 0;
    size_t memory_size = capture->registers ? capture->memory_size : 0;
    size_t index_size = sample->n_runtimes * sizeof *sample->runtime_data;
    size_t n_words =
        capture->chain_length + n_registers + words_for(memory_size) + words_for(index_size);
    for (size_t i = 0; i < sample->n_runtimes; i++)
        n_words += words_for(sample->runtime_data[i].size);
    size_t size = sizeof(struct stack) + n_words * sizeof(uint64_t);

    struct stack *stack = g_malloc(size);
    *stack = (struct stack){
        .base = {sizeof stack->base, (uint32_t)size, stack_resolve, stack_release},
        .resolver = resolver,
        .sample = {*capture, space_ref(sample->user), space_ref(sample->kernel),
                   perf_map_ref(sample->perf_map), runtimes_ref(sample->runtimes),
                   .n_runtimes = sample->n_runtimes},
    };
    uint64_t *cursor = stack->words;
    struct pav_capture *copy = &stack->sample.capture;
    copy->chain = append(&cursor, capture->chain, capture->chain_length * sizeof(uint64_t));
    if (capture->registers)
        copy->registers = append(&cursor, capture->registers, n_registers * sizeof(uint64_t));
    copy->memory = append(&cursor, capture->memory, memory_size);
    copy->memory_size = memory_size;
    struct runtime_data *data = append(&cursor, sample->runtime_data, index_size);
    for (size_t i = 0; i < sample->n_runtimes; i++)
        data[i].bytes = append(&cursor, data[i].bytes, data[i].size);
    stack->sample.runtime_data = data;
    return &stack->base;
}

struct pav_stack *stack_new(struct resolver *resolver, const struct sample_context *sample)
{
    /* The kernel's symbols are slow to come, so the thread that wants the names waits for them. */
    if (sample->capture.flags & PAV_CAPTURE_UNWIND_NOW &&
        !lacks_kernel_symbols(resolver, &sample->capture))
        return resolve_sample(resolver, sample);
    struct pav_stack *cached = find_cached(resolver, sample);
    return cached ? cached : copy_sample(resolver, sample);
}
