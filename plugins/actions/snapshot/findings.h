/* Findings as events of a snapshot. */
#pragma once

#include "journal.h"

/* Adds `pavcore:finding`. For a call that the kernel has paired it adds the two ends too, which
 * never reach pavcore, so that the rule finds the call again in the snapshot. */
void journal_add_finding(struct journal *journal, const struct pav_finding *finding, int64_t time);
