/* Where pavcore's own files are: beside the program in a build tree, and relative to it once
 * installed, so that any prefix works. */
#pragma once

#include "pool.h"

const char *path_of_plugins(struct pool *pool);
const char *path_of_pipelines(struct pool *pool);
/* The sorted names of a folder's files that end with `ending`, less that ending. */
GPtrArray *path_list_stems(struct pool *pool, const char *folder, const char *ending);
