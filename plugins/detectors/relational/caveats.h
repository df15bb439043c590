/* Says what a run could not establish, and what to do about it. */
#pragma once

#include "study.h"

/* After a comparison with a baseline file. */
void caveats_of_diagnosis(const struct study *study, const struct diagnosis *diagnosis);
/* After any run. */
void caveats_of_run(const struct study *study);
