/* The threads of a profile: their names, their lifetimes, and where each came from. */
#pragma once

#include "common/profile/profile.h"

#include <glib.h>

/* Any beyond this many are counted as one. */
#define THREADS_MAX 50000

struct threads {
    GArray *all;
    GHashTable *latest; /* From a tid to the number of the last thread that had it. */
    GStringChunk *texts;
    bool reads_commands;
    unsigned n_commands;
};

/* Command lines come from /proc, so only a live run can read them. */
struct threads threads_new(bool reads_commands);
void threads_clear(struct threads *threads);
/* Takes note of an entry, and returns the number of its thread. */
uint16_t threads_add(struct threads *threads, const struct profile_entry *entry,
                     const struct pav_row *row);
/* Appends the member `threads` to an open JSON object. */
void threads_put(const struct threads *threads, GString *data);
