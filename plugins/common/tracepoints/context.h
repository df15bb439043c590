/* Tracepoints that are about another task than the one that they fire in. A trace of one target
 * has those that fire in it, which need not be those that are about it. */
#pragma once

#include <pavcore/helpers.h>

/* Whether perf also gives a sample of this tracepoint to the events of the task that it is about.
 */
bool context_reaches_subject(const char *name);

/* Starts out zeroed. */
struct context_warnings {
    uint32_t given;
};

/* Warns, once for each cause, if such an event is wanted of a command or a process. Takes NULL. */
void context_warn(struct context_warnings *warnings, struct pav_instance *self,
                  const struct pav_event *event);
