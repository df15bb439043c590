/* Which hits of a probe are events, where one call may pass several of its places. */
#pragma once

#include "common/probes/probe.h"

/* Makes the records carry what probe_admits needs, if any place has a role. Call it once all places
 * and fields are there; the last field has to be `sp`. */
void hits_prepare(struct probe *probe);
/* Makes the place ignore the calls that will return to an address from `from` to `to`, inclusive.
 * `address` is the place's own. */
void place_ignore_callers(struct place *place, uint64_t address, uint64_t from, uint64_t to);
/* Makes a probe of functions keep quiet about those that `other` reports. */
void probe_yield_to(struct probe *probe, const struct probe *other);
