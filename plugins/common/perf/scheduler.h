/* Derives the timeline:* events from the scheduler's perf records. Switch records say when a thread
 * left a CPU and came back, sched_waking when it stopped being blocked and who saw to that, and
 * sched_switch who ran meanwhile. It makes do with whichever of these a stream has. */
#pragma once

#include "common/timeline/events.h"
#include "stream.h"

/* A tracepoint, and the fields that are read. */
struct scheduling_event {
    const struct channel *channel;
    const struct tracepoint_field *tid, *state, *next_tid, *next_comm;
};

/* Any channel may be NULL. */
struct scheduler_inputs {
    const struct channel *clock;
    const struct channel *blocking; /* Its samples have the stack of a thread that leaves a CPU. */
    const struct channel *found;    /* Likewise of one that was blocked when it was attached to. */
    struct scheduling_event switches, wakeups;
    bool has_switch_records;
};

/* Takes a channel of any kind, and ignores it if it is of no use. Takes NULL. */
void scheduler_inputs_add(struct scheduler_inputs *inputs, const struct channel *channel);
/* The best of a recording's channels. It warns of what they lack. */
struct scheduler_inputs scheduler_inputs_of_recording(const struct stream *stream,
                                                      const char *file);

static inline bool scheduler_inputs_have_waits(const struct scheduler_inputs *inputs)
{
    return inputs->has_switch_records || inputs->switches.channel;
}

struct scheduler;

/* Becomes the stream's `timeline` observer. `events` is borrowed. */
struct scheduler *scheduler_new(struct stream *stream, const struct timeline_events *events,
                                const struct scheduler_inputs *inputs);
/* Call it before the stream is freed. Takes NULL. */
void scheduler_free(struct scheduler *scheduler);
