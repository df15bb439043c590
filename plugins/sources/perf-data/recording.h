/* One perf.data: a file, a folder from `perf record --threads`, or the output of `-o -`. */
#pragma once

#include "common/perf/profiler.h"
#include "common/perf/scheduler.h"
#include "feed.h"
#include "metadata.h"
#include "player.h"

#define RECORDING_MAGIC "PERFILE2"
#define RECORDING_SWAPPED_MAGIC "2ELIFREP"
#define RECORDING_OLD_MAGIC "PERFFILE"
#define RECORDING_MAGIC_SIZE 8

struct recording {
    struct pav_instance *self;
    const struct pav_file *file;
    struct player *player;
    struct stream *stream;       /* The player's. */
    struct profiler *profiler;   /* NULL unless a profile is wanted. */
    struct scheduler *scheduler; /* Likewise for a timeline. */
    struct metadata metadata;
    GPtrArray *mapped_files;
    GArray *feeds; /* The records; a folder has one for each of its files. */
    bool has_pipe_format;
    char *damage; /* The first thing found wrong, for after its good events; or NULL. */
};

/* Reads what comes before the events, and declares them. Returns NULL, with the reason given to the
 * core, if there is nothing to be had from it. */
struct recording *recording_open(struct pav_instance *self, const struct pav_file *file);
void recording_close(struct recording *recording);
PAV_PRINTF(2) void recording_note_damage(struct recording *recording, const char *format, ...);
