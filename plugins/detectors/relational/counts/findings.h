/* Reports an analysis as findings, and says what it could not establish. */
#pragma once

#include <pavcore/plugin.h>

#include "analysis.h"

void analysis_report(const struct analysis *analysis, struct pav_instance *self, int64_t time);
