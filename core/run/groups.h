/* Numbers the values of a detector's `by` field, so that its state can be an array. */
#pragma once

#include "graph.h"

/* If all numbers are taken, the detector is told to forget the key that has been idle longest. */
uint32_t groups_number(struct instance *detector, const struct pav_value *key);

const struct pav_value *host_group_key(struct pav_instance *self, uint32_t group);
