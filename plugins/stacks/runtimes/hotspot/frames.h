/* Names and unwinds the frames of a JVM's generated code. */
#pragma once

#include "stacks/runtimes/hotspot/code-cache.h"

enum java_step {
    JAVA_STEPPED,
    JAVA_STACK_ENDS, /* The copy of the stack does. */
    JAVA_UNREADABLE, /* The code or the method is no longer there. */
    JAVA_IN_HEAP,    /* A virtual thread's callers are. */
    JAVA_UNSETTLED   /* The thread was between two frames. */
};

/* Names the last of the unwind's frames, and finds its caller. */
enum java_step java_frames_step(struct code_cache *cache, struct pav_unwind *unwind,
                                struct pav_caller *caller);
/* Names a frame of which only the pc is known, if it is that of a compiled method. */
void java_frames_name(struct code_cache *cache, struct pav_unwind *unwind, uint64_t index);
