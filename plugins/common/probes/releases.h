/* Looks out for new releases of the probed files: at their paths, and among the target's mappings.
 */
#pragma once

#include "common/probes/file.h"

struct releases;

struct releases *releases_new(void);
void releases_free(struct releases *releases);

/* Takes over the list of the executable and libraries that were read last. */
void releases_set_program(struct releases *releases, GPtrArray *files);
/* Watches the file's origin, for anything but this version. */
void releases_watch(struct releases *releases, struct probed_file *file);
/* Makes whatever is at the file's origin count as new. */
void releases_invalidate(struct releases *releases, struct probed_file *file);
/* Stops watching for an old release that is still on disk. */
void releases_forget(struct releases *releases, const struct probed_file *file);
/* A mapping counts if it is named as a watched file of the program is. */
void releases_note_mapping(struct releases *releases, int32_t pid,
                           const struct pav_mapping *mapping);

/* A new list of the struct probed_file that are new. Each comes again until it is adopted. */
GPtrArray *releases_poll(struct releases *releases);
/* Returns a new list of the program's files as they are now, with this one in its place. */
GPtrArray *releases_adopt(struct releases *releases, struct probed_file *file);
/* Likewise with the files of an old release, of which those that have no place come last. */
GPtrArray *releases_recall(const struct releases *releases, GPtrArray *old);
