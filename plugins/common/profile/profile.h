/* The profile:* events, as the actions that show a profile read them. docs/profiling.md has their
 * fields. */
#pragma once

#include <pavcore/plugin.h>
#include <stdbool.h>

#define PROFILE_PREFIX "profile:"
#define PROFILE_EVENTS "profile:*"
#define PROFILE_ON_CPU_EVENT "profile:on-cpu"
#define PROFILE_OFF_CPU_EVENT "profile:off-cpu"
#define PROFILE_SAMPLE_EVENT "profile:sample"
#define PROFILE_THREAD_START_EVENT "profile:thread-start"
#define PROFILE_THREAD_END_EVENT "profile:thread-end"
#define PROFILE_NOTE_EVENT "profile:note"
#define PROFILE_RECORDING_FIELD "recording"

enum profile_kind {
    PROFILE_ON_CPU,
    PROFILE_OFF_CPU,
    PROFILE_SAMPLE, /* Of something other than time, such as page faults. */
    PROFILE_THREAD_START,
    PROFILE_THREAD_END,
    PROFILE_NOTE,
    PROFILE_KINDS
};

/* Borrows from its row. */
struct profile_entry {
    enum profile_kind kind;
    int64_t start; /* Nanoseconds from the origin of the run. */
    int64_t end;
    uint64_t count;    /* The events that a PROFILE_SAMPLE stands for, */
    const char *event; /* and their name. */
    int32_t pid;
    int32_t tid;
    const char *comm; /* Never NULL. */
    bool preempted;
    const struct pav_frames *frames; /* Never NULL, but may be empty. */
};

/* Reads a row, and names its stack, which may block. A row of any other event is a PROFILE_SAMPLE
 * of that event. */
struct profile_entry profile_entry_read(struct pav_instance *self, const struct pav_row *row);

static inline bool profile_entry_is_time(const struct profile_entry *entry)
{
    return entry->kind == PROFILE_ON_CPU || entry->kind == PROFILE_OFF_CPU;
}
