/* Reports a diagnosis as findings, in plain words and as details. */
#pragma once

#include "study.h"

/* Reports the causes or "more input", and then the branch that changed. */
void findings_report(const struct study *study, const struct question *question,
                     const struct diagnosis *diagnosis);
