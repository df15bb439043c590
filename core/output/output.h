/* Opens and writes the files of a run, for plugins and for --stats. `flags` are pav_output_flags.
 */
#pragma once

#include "base/pool.h"
#include "output/location.h"

/* Says, without changing anything, whether pavcore has the right to write `path`. */
bool output_check_access(const char *path, GError **error);
/* As host->open_output; -1 on failure. */
int output_open(const char *path, uint32_t flags, GError **error);
/* As host->write_output. */
int64_t output_write(int fd, const void *data, uint64_t size);
/* Sets `error` to the cause and the remedy. `location` may be NULL. Returns false. */
bool output_refuse(GError **error, const char *path, int problem, const struct location *location);
