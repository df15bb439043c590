/* Rows that outlive their batch. */
#pragma once

#include "graph/graph.h"

/* Copies a row out of a batch that its provider is emitting. */
const struct pav_row *row_new(const struct binding *binding, const struct pav_batch *batch,
                              uint32_t index);
const struct pav_row *row_without_stack(const struct binding *binding,
                                        const struct pav_batch *batch, uint32_t index);
/* One in which all but the keys of `by` are absent. */
const struct pav_row *row_of_keys(const struct binding *binding, const struct pav_value *keys,
                                  int64_t time);
/* The one through which it came. */
const struct binding *row_binding(const struct pav_row *row);
/* About how many bytes it holds. */
size_t row_weight(const struct pav_row *row);

const struct pav_row *row_ref(const struct pav_row *row);
void row_unref(const struct pav_row *public);
uint32_t row_has_stack(const struct pav_row *public);
const struct pav_frames *row_frames(const struct pav_row *public);
