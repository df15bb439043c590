/* Temporary copies of recordings that have to be read twice but cannot be. The files have no name,
 * so they go away with their descriptors. */
#pragma once

#include <pavcore/helpers.h>

/* An empty one; or -1, with errno set. */
int spool_create(void);

/* Fills the buffer as read(2) does. On failure it gives the reason to pav_fail and returns -1. */
typedef int64_t (*spool_reader)(void *context, void *buffer, size_t capacity);

/* These return a descriptor to close, or -1 with the reason given to pav_fail. */
int spool_copy(struct pav_instance *self, const char *name, spool_reader read, void *context);
/* Copies no more than the first `limit` bytes. */
int spool_file(struct pav_instance *self, const struct pav_file *file, uint64_t limit);
/* Makes no copy of a regular file. */
int spool_if_pipe(struct pav_instance *self, const struct pav_file *file);
