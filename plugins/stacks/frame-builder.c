#include "stacks/frame-builder.h"

#include <string.h>

enum { CACHE_LINE = 64, TEXTS_CHUNK = 1024 };

struct resolved_stack {
    struct pav_stack base;
    /* The source counts for each row while the actions read the rest, so it has a cache line. */
    char before[CACHE_LINE];
    gatomicrefcount references;
    char after[CACHE_LINE];
    struct pav_frames result;
    struct space *user;
    struct space *kernel;
    GStringChunk *texts;
    struct pav_frame own[]; /* Followed by a pointer to each frame. */
};

void frame_builder_init(struct frame_builder *builder)
{
    *builder = (struct frame_builder){g_ptr_array_new(),
                                      g_array_new(FALSE, FALSE, sizeof(struct pav_frame))};
}

void frame_builder_clear(struct frame_builder *builder)
{
    g_ptr_array_unref(builder->frames);
    g_array_unref(builder->own);
}

void frame_builder_add(struct frame_builder *builder, const struct pav_frame *frame)
{
    g_array_append_vals(builder->own, frame, 1);
    g_ptr_array_add(builder->frames, NULL);
}

const char *frame_builder_keep_text(struct frame_builder *builder, const char *text)
{
    if (!text)
        return NULL;
    if (!builder->texts)
        builder->texts = g_string_chunk_new(TEXTS_CHUNK);
    size_t length = strlen(text);
    builder->texts_size += length + 1;
    return g_string_chunk_insert_len(builder->texts, text, (gssize)length);
}

void frame_builder_note(struct frame_builder *builder, const char *note)
{
    if (!builder->note)
        builder->note = note;
}

void frame_builder_truncate(struct frame_builder *builder, const char *note)
{
    builder->flags |= PAV_FRAMES_TRUNCATED;
    frame_builder_note(builder, note);
}

static const struct pav_frames *resolve(struct pav_stack *base)
{
    const struct resolved_stack *stack = (struct resolved_stack *)base;
    return stack->result.count ? &stack->result : NULL;
}

static void release(struct pav_stack *base)
{
    struct resolved_stack *stack = (struct resolved_stack *)base;
    if (!g_atomic_ref_count_dec(&stack->references))
        return;
    g_clear_pointer(&stack->texts, g_string_chunk_free);
    space_unref(stack->kernel);
    space_unref(stack->user);
    g_free(stack);
}

struct pav_stack *resolved_stack_ref(struct pav_stack *stack)
{
    g_atomic_ref_count_inc(&((struct resolved_stack *)stack)->references);
    return stack;
}

struct pav_stack *frame_builder_finish(struct frame_builder *builder,
                                       const struct sample_context *sample)
{
    GPtrArray *frames = builder->frames;
    GArray *own = builder->own;
    size_t size = sizeof(struct resolved_stack) + own->len * sizeof(struct pav_frame) +
                  frames->len * sizeof(void *);
    size_t weight = size + (builder->texts ? MAX(builder->texts_size, TEXTS_CHUNK) : 0);
    struct resolved_stack *stack = g_malloc(size);
    const struct pav_frame **pointers = (void *)(stack->own + own->len);
    *stack = (struct resolved_stack){
        .base = {sizeof stack->base, (uint32_t)weight, resolve, release},
        .result = {sizeof stack->result, builder->flags, pointers, frames->len, builder->note},
        .user = space_ref(sample->user),
        .kernel = space_ref(sample->kernel),
        .texts = builder->texts,
    };
    g_atomic_ref_count_init(&stack->references);
    for (guint i = 0; i < own->len; i++)
        stack->own[i] = g_array_index(own, struct pav_frame, i);
    for (guint i = 0, n_own = 0; i < frames->len; i++)
        pointers[i] = frames->pdata[i] ? frames->pdata[i] : &stack->own[n_own++];

    g_ptr_array_set_size(frames, 0);
    *builder = (struct frame_builder){frames, g_array_set_size(own, 0)};
    return &stack->base;
}
