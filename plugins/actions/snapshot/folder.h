/* The folder of snapshots. It stays within its budget, and a file appears in it whole or not at
 * all. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>
#include <stdbool.h>

#define SNAPSHOT_RECORDING_SUFFIX ".perf.data"
#define SNAPSHOT_PAGE_SUFFIX ".html"

struct folder {
    struct pav_instance *self;
    char *path; /* Absolute, since it is given to others. */
    uint64_t budget;
    GHashTable *given; /* The names that this run has used of late, with their numbers. */
};

/* In `create`: checks that it can be written, and changes nothing. */
int32_t folder_init(struct folder *folder, struct pav_instance *self);
void folder_clear(struct folder *folder);

/* The files of one snapshot, under hidden names until they are all complete. After a failure, the
 * further calls do nothing. */
struct draft;

/* `unix_time` is in nanoseconds. */
struct draft *draft_new(struct folder *folder, int64_t unix_time, const char *detector);
void draft_begin_file(struct draft *draft, const char *suffix);
/* Makes room for so many more bytes, by removing the oldest snapshots. False after a failure. */
bool draft_reserve(struct draft *draft, uint64_t size);
void draft_write(struct draft *draft, const void *data, size_t size);
/* Frees the draft. Returns the path of its files less their suffixes, to g_free; or warns, removes
 * them, and returns NULL. */
char *draft_publish(struct draft *draft);
