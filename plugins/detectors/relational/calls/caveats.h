/* Says what a run could not establish, and what to do about it. */
#pragma once

#include "study.h"

/* The function with no probe whose time grew most, if that is a large part of all the time; or
 * ROUTINE_NONE. */
uint32_t caveats_missed_symptom(const struct study *study);
/* After a comparison with a baseline file. */
void caveats_of_diagnosis(const struct study *study, const struct diagnosis *diagnosis);
/* After any run. */
void caveats_of_run(const struct study *study);
