/* The batch that is being filled. A row keeps a copy of its record, so that only the wanted fields
 * need be decoded at once, and the rest if it becomes a finding. */
#pragma once

#include "common/ftrace/ftrace.h"

struct batch *batch_new(struct ftrace *ftrace);
void batch_free(struct batch *batch);

/* Adds the lane's record. */
void batch_add(struct batch *batch, const struct kind *kind, const struct lane *lane,
               const struct thread *thread);
/* Adds to the chain of the latest row, as in struct capture. */
void batch_extend_chain(struct batch *batch, uint64_t word);
void batch_flush(struct batch *batch);
