/* Tells which file a path or a descriptor means. Tracepoints give only paths; in a live run, the
 * file system and /proc give the rest. */
#pragma once

#include "common/io/tracker.h"

#include <glib.h>

struct files {
    struct io_tracker *tracker;
    bool live;
    /* Every open since the command started has been seen, so any other descriptor is no file. */
    bool complete;
    GHashTable *directories; /* By pid, its working directory. */
    GHashTable *identities;  /* By absolute path, the file that was last found there. */
};

void files_init(struct files *files, bool live);
void files_clear(struct files *files);

/* Takes note of what a command inherits, before it starts. */
void files_adopt_command(struct files *files, int32_t pid);
/* Tells the tracker what can be found out about the call's descriptor, if it does not know it. */
void files_adopt(struct files *files, const struct io_call *call);
/* Fills in the file of an open, and returns its name to g_free(), or NULL. `directory` is a
 * descriptor or AT_FDCWD, and `path` may be NULL. */
char *files_identify(struct files *files, struct io_call *call, int32_t directory,
                     const char *path);

/* To `path` or, if that is NULL, to the call's descriptor. */
void files_change_directory(struct files *files, const struct io_call *call, const char *path);
void files_fork(struct files *files, int32_t parent, int32_t child);
void files_exec(struct files *files, int32_t pid);
void files_exit(struct files *files, int32_t pid);
