/* The timeline as perf records. */
#pragma once

#include "excerpt.h"

/* Visits them in time order: clock samples and switch records, which make a profile for any tool,
 * and the timeline's own events, from which `why` reads the same as it did live. */
void profile_each_record(const struct excerpt *excerpt, record_visitor visit, void *context);
