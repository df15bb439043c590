/* The probes that are in the kernel, and the guard on their files. */
#pragma once

#include "common/probes/probe.h"

struct installation;

/* A probe that was taken out for a writer. */
struct displaced {
    const char *name;
    GPtrArray *files; /* Those that it was in, pinned: their paths may lead to others by now. */
};

void displaced_free(struct displaced *displaced);

struct installation *installation_new(struct pav_instance *self, const char *tracefs,
                                      struct probe_hooks hooks, GError **error);
/* Disarms every probe, and lets go of the files. Only installation_free may follow. */
void installation_stop(struct installation *installation);
/* Removes the definitions. Takes NULL. */
void installation_free(struct installation *installation);

/* Keeps writers from a file until installation_tidy, so that it can be read. False if one has it
 * open. */
bool installation_reserve(struct installation *installation, const struct probed_file *file);
/* Guards a probe's files, and returns how many of its places no probe of its name has yet. If a
 * file is not as it was read, that is put in `stale`, and the result is -1. */
int installation_claim(struct installation *installation, struct probe *probe,
                       struct probed_file **stale, GError **error);
/* Defines and arms a probe that has just been claimed. It is borrowed from then on. */
bool installation_add(struct installation *installation, struct probe *probe, GError **error);
bool installation_has_inode(const struct installation *installation, uint64_t inode);
/* Whether a probe of that name has a place in the file. */
bool installation_covers(const struct installation *installation, const char *name,
                         const struct probed_file *file);

/* A new list of the struct probed_file whose probes were taken out for a writer. Adds a new struct
 * displaced to `displaced` for each of those probes. */
GPtrArray *installation_take_written(struct installation *installation, GPtrArray *displaced);
/* Takes out the probes of old releases that nobody runs any more. A new list of their files. */
GPtrArray *installation_evict(struct installation *installation);
/* Lets go of the files and definitions that no armed probe needs. */
void installation_tidy(struct installation *installation);
