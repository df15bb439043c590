/* Takes calls in time order, drops the duplicates, and emits the rest with their files and
 * offsets. */
#pragma once

#include "decoder.h"

struct emitter;

/* The decoder gives the names of hosts and functions. */
struct emitter *emitter_new(struct pav_instance *self, const struct decoder *decoder);
void emitter_free(struct emitter *emitter);
/* Declares `io:FUNCTION` unless that has been done, and returns as host->declare. */
const struct pav_event *emitter_declare(struct emitter *emitter, const char *function);
/* These block and return as host->emit. */
int32_t emitter_add(struct emitter *emitter, const struct packed_call *packed, int64_t time);
int32_t emitter_flush(struct emitter *emitter);
int32_t emitter_lose(struct emitter *emitter, int64_t time, uint64_t calls);
