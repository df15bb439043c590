/* Joins a live row to a stack that came through another channel, so that a full ring of stacks
 * costs no row. */
#pragma once

#include "stream.h"

/* Keeps a twin's sample for the row that follows it. */
void stacks_take_twin(struct stream *stream, struct channel *twin, const uint8_t *record,
                      struct block *block);
/* Adds a row of a channel that has a twin or closes a call. */
void stacks_add_row(struct stream *stream, struct channel *channel, const uint8_t *record);
/* Stands in for the stack of a row whose twin was lost. If the row opened a call that goes on, a
 * rescue may yet supply it; otherwise it resolves as lost. */
struct pav_stack *stacks_promise(struct stream *stream, const struct channel *channel,
                                 const uint8_t *record, uint64_t serial);
void stacks_take_rescue(struct stream *stream, const struct channel *rescue, const uint8_t *record);
void stacks_close_call(struct stream_thread *thread);
