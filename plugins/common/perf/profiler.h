/* Derives the profile:* events from a stream, so that each thread's life is accounted for.
 *
 * Switch records say exactly when a thread ran and when it waited. Samples only say what it ran:
 * each takes its period out of the running time that has built up, and what no sample takes is
 * reported without a stack. */
#pragma once

#include "profile-events.h"
#include "stream.h"

/* What the samples of a channel give. */
enum profiler_use {
    PROFILER_CLOCK,    /* The stacks of running threads. */
    PROFILER_BLOCKING, /* The stack of a thread that is about to be switched out. */
    PROFILER_BLOCKED,  /* The stack of a thread that has been waiting since before the stream. */
    PROFILER_SPAWNING, /* The stack of a thread that has just forked. */
    PROFILER_FURTHER,  /* Rows of profile:sample, named as the channel's event. */
    PROFILER_USES
};

/* How a thread's waits are known. */
enum profiler_waits {
    PROFILER_NO_WAITS,
    PROFILER_EXACT_WAITS, /* From switch records. */
    /* A wait starts at a blocking sample and lasts until the thread's next record, less the time
     * that the clock's samples show it to have run. */
    PROFILER_ESTIMATED_WAITS,
};

struct profiler;

/* Becomes the stream's observer. `events` is borrowed. */
struct profiler *profiler_new(struct stream *stream, const struct profile_events *events);
/* Call it before the stream is freed. Takes NULL. */
void profiler_free(struct profiler *profiler);

void profiler_use(struct profiler *profiler, struct channel *channel, enum profiler_use use);
/* PROFILER_NO_WAITS unless this is called. */
void profiler_set_waits(struct profiler *profiler, enum profiler_waits waits);
/* Gives the uses to a recording's channels, and notes what the recording lacks. */
void profiler_use_recording(struct profiler *profiler, struct channels *channels);
/* Tells of a thread that is older than the stream, and might sleep through all of it. */
void profiler_expect_thread(struct profiler *profiler, int32_t pid, int32_t tid);
/* Says what the profile lacks, in the summary and as a profile:note. `message` is borrowed. */
void profiler_note(struct profiler *profiler, const char *message);
