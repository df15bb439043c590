/* Reads saved traces. Their order is not that of time, so all are read before any call is emitted.
 */
#pragma once

#include "emitter.h"
#include "sorter.h"

/* As pav_plugin.recognise. */
uint32_t recording_recognise(const struct pav_file *file);
/* Reads the instance's files into the sorter. Blocks, and returns a pav_status. */
int32_t recording_load(struct pav_instance *self, struct decoder *decoder, struct sorter *calls);
/* Blocks, and returns a pav_status. */
int32_t recording_emit(struct pav_instance *self, struct sorter *calls, struct emitter *emitter);
