/* Derives the timeline:* events in the kernel; see timeline.bpf.c. All of the functions that take a
 * recorder take NULL too, and then do nothing. */
#pragma once

#include "common/perf/stream.h"
#include "common/timeline/events.h"

struct recorder;
struct session;

/* Adds a channel, and becomes the stream's `timeline` observer. NULL if this build, kernel or
 * processor has no recorder. `events` is borrowed. */
struct recorder *recorder_new(struct stream *stream, const struct timeline_events *events,
                              uint32_t stack_size);
void recorder_free(struct recorder *recorder);

bool recorder_start(struct recorder *recorder, const struct session *session, GError **error);
/* Moves its records into the stream. */
void recorder_drain(struct recorder *recorder);
/* Moves in the last ones, and lets go of the kernel. */
void recorder_stop(struct recorder *recorder);
