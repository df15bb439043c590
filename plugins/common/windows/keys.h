/* The fields that every event which sums up a window ends with. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

/* Each key of the row that holds what an aggregate had no room for. */
#define WINDOW_REST "(other)"

/* Appends, at `next`, a field for each of self->keys and one with PAV_ROLE_PARTIAL. `keys` are the
 * input's fields for them, or NULL if those are not known yet. A key keeps its name: an earlier
 * field that has it becomes window_NAME, and `names` owns that text. */
void window_describe_keys(const struct pav_instance *self, struct pav_field *fields,
                          struct pav_field *next, const struct pav_field *const *keys,
                          GPtrArray *names);
/* Asks for the keys of an input, in `bind`, and finds their fields. They become the columns from 1
 * on, if `is_first` is set for the input's first event. */
void window_want_keys(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                      bool is_first, const struct pav_field **keys);
