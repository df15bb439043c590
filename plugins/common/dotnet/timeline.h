/* Puts events into time order on their way to the core. Traces hold them thread by thread, or
 * processor by processor. */
#pragma once

#include "event.h"

struct dotnet_timeline;

struct dotnet_timeline *dotnet_timeline_new(struct pav_instance *self,
                                            const struct dotnet_catalog *catalog);
/* Takes NULL. */
void dotnet_timeline_free(struct dotnet_timeline *timeline);

/* These copy what they need, but the process has to last until the event is released. */
void dotnet_timeline_add(struct dotnet_timeline *timeline, const struct dotnet_event *event);
void dotnet_timeline_add_loss(struct dotnet_timeline *timeline, struct dotnet_process *process,
                              int64_t time, uint64_t events);
/* For traces in which a stack is a record of its own. `walk` gives the stack, if any, of the
 * previous event of its thread, so unwanted events have to be added this way too, with none. */
void dotnet_timeline_add_walk(struct dotnet_timeline *timeline, const struct dotnet_event *walk);

/* Emits everything up to `time`. This and the next two return as host->emit. */
int32_t dotnet_timeline_release(struct dotnet_timeline *timeline, int64_t time);
/* Likewise, but waits until there is enough to make sorting worthwhile. */
int32_t dotnet_timeline_allow(struct dotnet_timeline *timeline, int64_t time);
/* Releases, and tells the core that the stream has reached `time`. */
int32_t dotnet_timeline_advance(struct dotnet_timeline *timeline, int64_t time);

/* Makes way for a recording whose own clock starts at `start`, and returns where that moment lies
 * on the axis: unchanged for the first recording, and never before the end of the previous one. */
int64_t dotnet_timeline_begin_recording(struct dotnet_timeline *timeline, int64_t start,
                                        int64_t start_unix);
