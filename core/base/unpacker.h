/* What the core asks of the module that undoes gzip, zstd and xz. It is a module so that libarchive
 * is loaded only when it may be needed, and can be packaged apart. */
#pragma once

#include <pavcore/plugin.h>

#include <stdbool.h>

#define UNPACKER_FILE "unpack.module"
#define UNPACKER_SYMBOL "pavcore_unpacker"

struct unpacker {
    bool (*is_packed)(const struct pav_file *file);
    /* Reads the file to its end, and writes its contents to `fd`. Returns NULL, or a new text that
     * says why some are missing. If the fault is not the file's damage, it writes nothing. */
    char *(*unpack)(const struct pav_file *file, int fd);
};
