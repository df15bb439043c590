/* What the rules have measured, and which of them are firing. Any thread may call these. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

struct store *store_new(struct pav_instance *self);
void store_free(struct store *store);

void store_measure(struct store *store, const struct pav_finding *measurement);
/* Takes a finding that has a state. */
void store_set_state(struct store *store, const struct pav_finding *finding);
/* Drops the series that have fallen silent. */
void store_expire(struct store *store);
void store_put(struct store *store, GString *out);
