/* Learns a baseline from the first windows of a run, and compares each later window with it. */
#pragma once

#include "diagnosis.h"

struct online_settings {
    int64_t duration;    /* Of a window; 0 to measure windows in events, and let them grow. */
    uint64_t min_events; /* The size that those start with. */
    unsigned learn;      /* Windows. */
};

/* Receives a shift, with the two sides that were compared. */
typedef void (*shift_handler)(void *context, const struct question *question,
                              const struct diagnosis *diagnosis);

struct online;

/* `question` has the current window as its bad run, which the caller counts into. */
struct online *online_new(const struct online_settings *settings, const struct question *question,
                          struct census *window, shift_handler handler, void *context);
/* Takes NULL. */
void online_free(struct online *online);

/* Closes the window if it is complete; call it before counting an event. */
void online_advance(struct online *online, int64_t time);
/* Reports a shift that the run was too short to confirm in full. */
void online_finish(struct online *online);
/* How many windows have been compared with the baseline. */
uint64_t online_compared(const struct online *online);
