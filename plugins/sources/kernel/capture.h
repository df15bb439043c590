/* The BPF programs of the wanted events, and the ring that they share. */
#pragma once

#include "events.h"

struct capture;

/* `wanted` is indexed by record_kind. NULL on error. */
struct capture *capture_start(struct pav_instance *self, const bool *wanted,
                              const struct shared_state *state, GError **error);
/* Takes NULL. */
void capture_free(struct capture *capture);

/* Waits until there is much to read or the time is up. False if the run is stopping. */
bool capture_wait(struct capture *capture, int timeout_ms);
/* Takes in the processes that have joined the target. */
bool capture_follow(struct capture *capture, GError **error);
/* Detaches the programs. What they have written can still be drained. */
void capture_stop(struct capture *capture);
/* Appends a copy of each new record, and returns the number that were lost since the last call. */
uint64_t capture_drain(struct capture *capture, GPtrArray *records);
