/* Where pavcore's own files are: beside the program in a build tree, and relative to it once
 * installed, so that any prefix works. */
#pragma once

#include "base/pool.h"

/* For a program that pavcore runs in its place: makes all paths those of that pavcore. */
void path_set_program(const char *program);
/* As it was at the first call. From the main thread, like the next two. */
const char *path_of_own_folder(void);
const char *path_of_plugins(struct pool *pool);
const char *path_of_pipelines(struct pool *pool);
/* The sorted names of a folder's files that end with `ending`, less that ending. */
GPtrArray *path_list_stems(struct pool *pool, const char *folder, const char *ending);
