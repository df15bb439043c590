/* Who could have replaced a plugin. */
#pragma once

#include "base/pool.h"

/* Why the file, or a folder above it, makes it unsafe to load, with the remedy; or NULL. */
const char *ownership_problem(struct pool *pool, const char *path);
