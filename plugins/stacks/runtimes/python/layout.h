/* Finds out how a CPython process lays out its objects. */
#pragma once

#include <pavcore/runtime.h>

#include "common/walkers/format.h"

/* A layout_finder. */
int32_t python_find_layout(const struct pav_process *process, struct walk_settings *settings,
                           char **problem);
