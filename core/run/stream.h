/* Time in the stream: whose turn it is, how far each instance has come, and what was lost.
 *
 * A source's thread carries its own batch through the detectors, so nothing is copied between
 * threads. Sources that have to be merged wait until theirs is the oldest row. */
#pragma once

#include "graph/graph.h"

/* The source's `run` has returned. */
void stream_end_source(struct source *source);
/* Finishes the detectors, providers before their consumers. */
void stream_finish(struct graph *graph);

int32_t host_emit(struct pav_instance *self, const struct pav_batch *given);
int32_t host_advance(struct pav_instance *self, int64_t time);
void host_lose(struct pav_instance *self, int64_t time, uint64_t events);
void host_lose_for(struct pav_instance *self, const struct pav_query *query, int64_t time,
                   uint64_t events);
void host_pass_over(struct pav_instance *self, const struct pav_event *event, uint64_t rows);
void host_set_origin(struct pav_instance *self, int64_t origin, int64_t origin_unix);
void host_set_zone(struct pav_instance *self, int32_t utc_offset);
