/* A private trace buffer with its own events, filters and pids, under tracefs's instances/. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct instance {
    char *path; /* NULL until it exists. */
    int held;   /* One of its files, so that nobody else can remove it. */
};

/* It starts out switched off, on the monotonic clock. */
bool instance_create(struct instance *instance, const char *root, uint64_t buffer_size,
                     GError **error);
/* All of its other files must have been closed. Takes one that was never created. */
void instance_remove(struct instance *instance);

/* `file` is relative to the instance. Appends, where the file is a list. */
bool instance_write(const struct instance *instance, const char *file, const char *text,
                    GError **error);
/* The number after `key` in one of its files, or `fallback`. */
uint64_t instance_read(const struct instance *instance, const char *file, const char *key,
                       uint64_t fallback);

/* Adds each thread of a process to one of the lists of pids, and appends its id to `tids` if that
 * is not NULL. G_FILE_ERROR_NOENT means that the process has gone. */
bool instance_list_process(const struct instance *instance, const char *list, int32_t pid,
                           GArray *tids, GError **error);
