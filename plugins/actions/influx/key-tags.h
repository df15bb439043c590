/* The keys of aggregates as tags. A database indexes every series for good, so each detector may
 * make only so many. */
#pragma once

#include <pavcore/helpers.h>

struct key_tags *key_tags_new(struct pav_instance *self);
void key_tags_free(struct key_tags *tags);
/* Sets a value for each of the finding's keys. They last until the next call, and no longer than
 * the finding. */
void key_tags_get(struct key_tags *tags, const struct pav_finding *finding,
                  struct pav_value *values);
