/* What probes do differently in Go, which moves both stacks and goroutines. */
#pragma once

#include "common/probes/lookup.h"
#include "common/probes/probe.h"

/* Takes out of `matches` the wrappers that pass their calls on to another of the same name. */
void go_drop_wrappers(GArray *matches);
/* Where a call of any function is seen to begin. Go checks first that the stack has room, and
 * starts again after growing it, so for Go this is just after that check. */
uint64_t go_entry_address(struct probe *probe, const struct match *match);

/* These add the fields that tell calls apart: `sp` and, if any match is Go's, `goroutine`. */
void frame_add_fields(struct probe *probe, const GArray *matches);
/* After all fields. */
void frame_add_private(struct probe *probe);
void frame_fetch_fields(const struct probe *probe, const struct match *match, struct place *place);
void frame_fetch_private(const struct probe *probe, const struct match *match, struct place *place);

/* Adds `ret1`, `ret2`... for the words of results beyond the first, and returns how many. */
unsigned go_add_result_fields(struct probe *probe, const GArray *matches);
/* Fetches `count` of them. Returns a bit for each that the function lacks. */
uint32_t go_fetch_results(const struct match *match, unsigned count, struct place *place);
