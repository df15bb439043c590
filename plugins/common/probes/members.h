/* Fields such as `request->peer.port`, which a function's probe has only if a rule names them. */
#pragma once

#include "common/probes/lookup.h"
#include "common/probes/probe.h"

struct members;

/* `signatures` has one for each of the `matches`, and both must outlive the result. */
struct members *members_new(const GArray *matches, const struct signature *signatures);
void members_free(struct members *members);

/* Adds a field for each of the words that leads to a member, and a warning for each that tries to.
 */
void members_add_fields(struct members *members, struct probe *probe, const char *const *words);
/* Adds the pointers on the way to them, as private values. */
void members_add_pointers(const struct members *members, struct probe *probe);

/* The fetches for what those two have added, at the entry of match number `function`. */
void members_fetch_fields(const struct members *members, guint function, struct place *place);
void members_fetch_pointers(const struct members *members, guint function, struct place *place);
