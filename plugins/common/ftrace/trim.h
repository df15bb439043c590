/* The kernel takes a stack from within its tracer, so the innermost frames are the tracer's own. */
#pragma once

#include <pavcore/plugin.h>

/* Takes over a stack, and returns one that resolves without those frames. */
struct pav_stack *trim_stack(struct pav_stack *whole);
