/* Hands events to the core in batches, decoding only the fields that are asked for. */
#pragma once

#include "event.h"

struct dotnet_emitter;

struct dotnet_emitter *dotnet_emitter_new(struct pav_instance *self,
                                          const struct dotnet_catalog *catalog);
void dotnet_emitter_free(struct dotnet_emitter *emitter);

/* Adds the next event in time order, and the GC/Pause that it may end. What the event points to has
 * to last until the next flush. */
void dotnet_emitter_add(struct dotnet_emitter *emitter, const struct dotnet_event *event);
void dotnet_emitter_lose(struct dotnet_emitter *emitter, int64_t time, uint64_t events);
/* Flushes, and promises the core that nothing older than `time` will follow. */
void dotnet_emitter_advance(struct dotnet_emitter *emitter, int64_t time);
/* Returns PAV_OK until the core has once answered otherwise, and from then on that answer. */
int32_t dotnet_emitter_flush(struct dotnet_emitter *emitter);
/* The time that the stream has reached; INT64_MIN at first. */
int64_t dotnet_emitter_time(const struct dotnet_emitter *emitter);
