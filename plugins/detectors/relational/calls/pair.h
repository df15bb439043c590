/* Relates two events that the user names. They are counted as a function and its caller would be,
 * so baselines, windows and the diagnosis work on them unchanged. */
#pragma once

#include <pavcore/plugin.h>

#include "census.h"

struct pair;

/* Subscribes to the entry's event and the `reference`, and from then on counts into `census`.
 * Returns NULL if it has given the core a reason to fail. */
struct pair *pair_new(struct pav_instance *self, struct routines *routines, struct census *census);
/* Takes NULL. */
void pair_free(struct pair *pair);

uint32_t pair_event(const struct pair *pair);
/* Whether the references have a duration, so that events are counted within them. */
bool pair_nests(const struct pair *pair);

void pair_take(struct pair *pair, const struct pav_batch *batch, uint32_t row);
void pair_lose(struct pair *pair);
void pair_finish(struct pair *pair);
