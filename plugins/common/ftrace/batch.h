/* The batch that is being filled. A row keeps a copy of its record, so that only the wanted fields
 * need be decoded at once, and the rest if it becomes a finding. */
#pragma once

#include "common/ftrace/ftrace.h"

struct batch *batch_new(struct ftrace *ftrace);
void batch_free(struct batch *batch);

/* Makes room for the rows of the lane's record, of which there are two at most. */
void batch_start_record(struct batch *batch, const struct lane *lane);
/* Adds a row of that record. `cgroup` may be NULL. */
void batch_add(struct batch *batch, const struct kind *kind, const struct lane *lane,
               const struct thread *thread, const char *cgroup);
/* Adds to the chain of that record's rows, as in struct pav_capture. */
void batch_extend_chain(struct batch *batch, uint64_t word);
void batch_flush(struct batch *batch);
