/* Resolves an output's path one component at a time, holding each folder open, so that what has
 * been checked cannot be swapped before it is used. As root, it stops at whatever another user may
 * have planted on the way. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

struct location {
    int folder; /* O_PATH */
    char *name; /* Of the file in that folder. */
    struct stat folder_status;
    struct stat status; /* Zeroed if there is no such file yet. */
    bool via_proc; /* `name` is a link such as /proc/self/fd/3, which only the kernel follows. */
    char *planted; /* With EACCES: what was planted, for the user. */
};

/* Returns 0 or an errno; clear the location either way. The file's contents are to be replaced,
 * unless it `appends`. */
int location_find(struct location *location, const char *path, bool appends);
void location_clear(struct location *location);

static inline bool location_exists(const struct location *location)
{
    return location->status.st_mode != 0;
}

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
