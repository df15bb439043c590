/* The lines of source files, as far as they are on this machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct source_line {
    const char *file; /* NULL if the place is unknown. */
    unsigned number;
};

/* A new "file.c:12", or NULL. */
char *source_line_name(struct source_line line);
/* Whether a file is part of the system or the toolchain. Takes NULL. */
bool source_is_foreign(const char *path);
/* Likewise for a library, by its name with no folder: the C and C++ runtimes, and valgrind's. */
bool object_is_runtime(const char *name);

struct source_text {
    GStrv lines; /* From line 1. */
    unsigned n_lines;
    gint64 modified; /* As file_modified gives it. */
};

/* A new table, in which files are kept once they have been read. */
GHashTable *source_texts_new(void);
/* NULL if the file cannot be read, or its name is not that of source code. */
const struct source_text *source_texts_get(GHashTable *texts, const char *path);

/* In nanoseconds since 1970; 0 if it is no regular file. */
gint64 file_modified(const char *path);
