/* Finds out how a process with V8 lays out its objects, from the constants that Node exports for
 * debuggers. */
#pragma once

#include <pavcore/runtime.h>

#include "common/walkers/format.h"

/* Where a frame keeps its function, which is just below its frame pointer. */
#define V8_MARKER "v8dbg_off_fp_function"

/* A layout_finder. */
int32_t v8_find_layout(const struct pav_process *process, struct walk_settings *settings,
                       char **problem);
