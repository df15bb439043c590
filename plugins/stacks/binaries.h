/* The binaries that are open for naming stacks. All symbolizers of the process share them, so each
 * is read, and held in memory, once. */
#pragma once

#include "common/symbols/binary.h"

/* Does not keep `fd`. Use the result only with the naming lock. */
struct binary *binaries_open(int fd, const char *path, const char *symfs, GError **error);
/* Takes NULL, and also frees a binary that was opened in another way. */
void binaries_close(struct binary *binary);
