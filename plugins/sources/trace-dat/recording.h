/* One trace.dat, with the buffers of all of its instances. */
#pragma once

#include "common/ftrace/ftrace.h"

struct recording;

/* Reads the headers. Returns NULL, with the reason given to the core, if they are unusable. */
struct recording *recording_open(struct pav_instance *self, const struct pav_file *file);
void recording_close(struct recording *recording);

/* Declares the events that a name or glob means. Returns as the plugin's `find`, with no hint. */
int32_t recording_find(struct recording *recording, const char *pattern);
/* Offers the name of each event that has a format. The guess lasts as long as the recording. */
void recording_suggest(struct recording *recording, struct pav_guess *guess);

/* Emits all of it, from `now` on at the earliest, and moves `now` to its end. A `now` of 0 makes it
 * the origin of the run. Returns as host->emit. */
int32_t recording_play(struct recording *recording, int64_t *now);
