/* The frames of the stack that is being unwound, and the finished stack that they become. */
#pragma once

#include <glib.h>

#include "stacks/sample.h"

/* Innermost first. Most frames belong to an image, and are not copied. */
struct frame_builder {
    GPtrArray *frames;   /* NULL stands for the next of `own`, */
    GArray *own;         /* which are struct pav_frame. */
    GStringChunk *texts; /* Those that nothing else keeps; or NULL. */
    size_t texts_size;
    uint32_t flags; /* pav_frames_flags */
    const char *note;
};

void frame_builder_init(struct frame_builder *builder);
void frame_builder_clear(struct frame_builder *builder);

/* Copies the frame, but not its texts. */
void frame_builder_add(struct frame_builder *builder, const struct pav_frame *frame);
/* A copy that lasts as long as the finished stack. Takes NULL. */
const char *frame_builder_keep_text(struct frame_builder *builder, const char *text);
/* The first note stays. Both take NULL. */
void frame_builder_note(struct frame_builder *builder, const char *note);
void frame_builder_truncate(struct frame_builder *builder, const char *note);

/* Empties the builder into a stack that is resolved from the start, and that several rows may hold.
 * It takes references to the sample's spaces, which own most of the names. */
struct pav_stack *frame_builder_finish(struct frame_builder *builder,
                                       const struct sample_context *sample);
struct pav_stack *resolved_stack_ref(struct pav_stack *stack);
