/* What the providers of frames share whose runtimes have a walker. */
#pragma once

#include <pavcore/runtime.h>

#include "named-stack.h"

/* A provider's state. */
struct interpreter {
    struct walk_settings settings;
    char *problem; /* If set, there are no settings. */
};

/* Returns PAV_OK; PAV_LATER if the runtime is still being loaded; or PAV_NO, with the cause and the
 * remedy in a new text. */
typedef int32_t (*layout_finder)(const struct pav_process *process, struct walk_settings *settings,
                                 char **problem);

/* As in struct pav_runtime. */
int32_t interpreter_attach(const struct pav_process *process, layout_finder find, void **state);
void interpreter_detach(void *state);
const void *interpreter_settings(void *state, uint64_t *size);
/* The cause and the remedy for a failure of process->read. To be freed. */
char *interpreter_explain_read(int32_t result);

struct language {
    uint16_t runtime;
    const char *name, *module;
    const char *anonymous;       /* What a function with an empty name is called. */
    const char *const *plumbing; /* How the names of the runtime's machinery start. */
};

/* The stack's data, whose note it passes on. If there is none, it returns NULL and says why, which
 * is `problem` unless that is NULL. */
const struct named_stack *language_take_stack(struct pav_unwind *unwind,
                                              const struct language *language, const char *problem);
/* Adds one of its frames, as unwind->add_frame does. */
void language_add_frame(struct pav_unwind *unwind, const struct language *language, uint64_t index,
                        const struct named_frame *frame);
/* Whether it is in the runtime's binary, and has no name or one of the machinery's. */
bool language_has_plumbing(const struct language *language, const struct pav_native_frame *frame);
/* Gives the note that the language's frames are missing. */
void language_note_missing(const struct language *language, struct pav_unwind *unwind,
                           const char *cause);
