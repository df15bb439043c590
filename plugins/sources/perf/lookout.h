/* Reads the records of tasks and mappings ahead of their turn in the stream, since a probe has to
 * be in place before the calls are made. It keeps the session's roster up. */
#pragma once

#include "session.h"

#define LOOKOUT_CAME_FROM_OUTSIDE "it came into the target from outside, without breakpoints"

struct lookout;

/* With BPF, the records of tasks and mappings are those of the whole machine. */
bool is_outsiders_record(const struct session *session, const uint8_t *record);

struct lookout *lookout_new(struct session *session, struct probes *probes);
/* Takes NULL. */
void lookout_free(struct lookout *lookout);
/* Warns that a process has run for a moment before its events were opened. Each `cause`, a text
 * that lives for ever, is told once. */
void lookout_warn_of_delay(struct lookout *lookout, int32_t pid, const char *cause);
/* Acts on the records that have been drained since the last call. */
void lookout_act(struct lookout *lookout);
