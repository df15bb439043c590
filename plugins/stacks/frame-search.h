/* Finds a frame whose pointer is not known, as in a thread that /proc tells only the sp and pc of.
 * These are the parts that read a binary's code. */
#pragma once

#include "common/symbols/binary.h"

/* Whether the way to the caller of the code at `address` leads through the frame pointer. If so,
 * `least` is how far above the sp that points, were it not for alloca and pushed arguments. */
bool frame_needs_pointer(struct binary *binary, uint64_t address, uint64_t *least);
/* Whether the instruction before `address` is a call, or cannot be read. */
bool frame_may_follow_call(struct binary *binary, uint64_t address);
