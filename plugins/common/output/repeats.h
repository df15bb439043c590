/* Sorts findings into groups of alike ones, and rations each group, so that a rare finding is not
 * buried by a common one. Alike means the same detector, event, `by` key and stack. */
#pragma once

#include "common/output/printout.h"

struct repeats;

/* A group may show `burst` findings at once, and earns another in each `interval` after that. */
struct repeats *repeats_new(int64_t burst, int64_t interval);
void repeats_free(struct repeats *repeats);
/* Says whether to show a finding, and counts it if not. `stack` may be NULL. */
bool repeats_admit(struct repeats *repeats, const struct pav_finding *finding,
                   const struct pav_frames *stack, int64_t now);
/* Writes a line for each group that has held findings back since the last call. */
void repeats_put_counts(struct repeats *repeats, struct printout *printout, int64_t now);
