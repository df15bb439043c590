/* Joins a row to a stack that came through another channel, so that a full ring of stacks costs no
 * row. */
#pragma once

#include "thread.h"

/* Keeps a twin's sample, which lies in `block`, for the row that follows it. */
void twins_keep(struct stream *stream, const struct moment *moment, struct block *block);
/* Adds a row, with its twin if it has one. */
void twins_add_row(struct stream *stream, const struct moment *moment);
/* The `stand_in` of struct rows, with the stream as its context. If the row opened a call that goes
 * on, a rescue may yet supply the stack; otherwise it resolves as lost. */
struct pav_stack *twins_promise(void *stream, const struct row_sample *sample, uint64_t serial);
void twins_take_rescue(struct stream *stream, const struct moment *moment);
void twins_close_call(struct live_thread *thread);
