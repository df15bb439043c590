/* Writes Chrome's trace-event JSON, an event to a line. Times are nanoseconds from the origin. */
#pragma once

#include "common/profile/stacks.h"

struct trace {
    GString *text; /* Borrowed. The caller may empty it between events. */
    bool has_events;
    struct stacks *stacks;
    GHashTable *threads; /* By tid. */
    GArray *path;
};

void trace_start(struct trace *trace, GString *text);
/* Ends the slices that are still open, and the document. */
void trace_finish(struct trace *trace);
void trace_clear(struct trace *trace);

/* Opens an event's object. The caller adds further members, and closes it. */
void trace_open_event(struct trace *trace, const char *phase, const char *name, int64_t time,
                      int32_t pid, int32_t tid);
/* Adds a sample or a wait to its thread's flame chart. Frames that it shares with the one before
 * stay one slice. */
void trace_add_entry(struct trace *trace, const struct profile_entry *entry);
/* Ends a thread's slices, and names it. */
void trace_end_thread(struct trace *trace, const struct profile_entry *entry);
