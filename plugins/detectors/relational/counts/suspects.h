/* From the functions in which ratios rose to those that are to blame. */
#pragma once

#include "analysis.h"

/* Merges the analysis's growths, and fills in its suspects. */
void suspects_find(struct analysis *analysis);
