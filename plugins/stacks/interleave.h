/* Shows a stack's native frames to the providers of its process's runtimes, and merges the frames
 * that they add. */
#pragma once

#include "stacks/frame-builder.h"
#include "stacks/unwind.h"

struct interleaver;

struct interleaver *interleaver_new(void);
void interleaver_free(struct interleaver *interleaver);

void interleaver_begin(struct interleaver *interleaver, const struct sample_context *sample,
                       const struct arch *arch, struct frame_builder *builder);
/* Starts a native frame: what the builder is given next belongs to it. `module` may be NULL. */
void interleaver_push(struct interleaver *interleaver, const struct module *module,
                      struct pav_native_frame frame);
/* Lets a provider unwind the latest frame; UNWIND_NO_RULE if none does. */
enum unwind_result interleaver_step(struct interleaver *interleaver, struct unwinder *unwinder);
/* The builder's last frame names the latest native one. `note` is for the user, unless that frame
 * is folded; it may be NULL. */
void interleaver_describe(struct interleaver *interleaver, const char *note);
/* Forgets the native frames that the builder no longer has. */
void interleaver_pop_dropped(struct interleaver *interleaver);
/* Runs the naming steps, and rearranges the builder's frames. */
void interleaver_end(struct interleaver *interleaver, bool shows_plumbing);
