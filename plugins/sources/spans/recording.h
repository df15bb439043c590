/* The files that hold runs: recognising, finding and reading them. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

struct recording {
    char *name;
    int fd; /* -1 to open `name` each time, as a folder may hold thousands. */
    bool owns_fd;
    int64_t baseline;
};

uint32_t recording_recognise(const struct pav_file *file);
/* Appends the file, or the dumps in a folder, to an array of struct recording. */
int32_t recording_list(struct pav_instance *self, const struct pav_file *file, GArray *recordings);
/* Returns NULL, or a problem to g_free. `text` is to g_free too, and is followed by two NULs. */
char *recording_read(const struct recording *recording, char **text, size_t *length);
/* For g_array_set_clear_func. */
void recording_clear(void *pointer);
