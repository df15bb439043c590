/* libtracecmd reads only a whole file that it can seek in. This makes one of a pipe, and of a file
 * that ends in the middle of its events. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>
#include <stdbool.h>

#define TRACE_DAT_MAGIC "\027\010\104tracing"

struct storage {
    char *path;    /* For libtracecmd. */
    int copy;      /* A temporary file with no name, or -1. */
    uint64_t size; /* Of the original. */
    bool is_cut_short;
};

/* Close it even if this fails. */
bool storage_open(struct storage *storage, struct pav_instance *self, const struct pav_file *file,
                  GError **error);
void storage_close(struct storage *storage);
