/* Goes through a sample from its innermost frame to its outermost, and names each. */
#pragma once

#include "stacks/resolver.h"

bool walk_has_kernel_frames(const struct pav_capture *capture);
/* A new, resolved stack. Adds to the key what it depended on. Needs the naming lock and, for
 * kernel frames, kernel_load. */
struct pav_stack *walk_sample(struct resolver *resolver, const struct sample_context *sample,
                              struct cache_key *key);
