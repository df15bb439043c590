/* Runs a planned graph from start to finish. */
#pragma once

#include "run/reload.h"

/* Returns the exit status. */
int engine_run(struct reloader *reloader);
