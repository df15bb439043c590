/* An output of lines, to a file or to standard output, that never keeps half a line. All of these
 * functions may block. Those that return PAV_ERROR have given the core the reason. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>
#include <stdbool.h>

/* May start out zeroed. */
struct output_file {
    GString *text; /* Append whole lines here. NULL unless it is open. */
    struct pav_instance *self;
    const char *path;
    int fd;
    bool stale; /* What it holds is to go at the first flush. */
    bool failed;
};

/* Claims a file whose contents will be replaced; for `create`. See host->claim_output. */
int32_t output_file_check(struct pav_instance *self, const char *path);
/* "-" is standard output. `path` is borrowed. Without `append`, the file is emptied by the first
 * flush, so that a run which fails to start spares the results of an earlier one. */
int32_t output_file_open(struct output_file *file, struct pav_instance *self, const char *path,
                         bool append);
int32_t output_file_flush(struct output_file *file);
/* Flushes if enough has gathered. Call it after each line or record. */
int32_t output_file_commit(struct output_file *file);
/* Flushes, and goes on at the end of whichever file has the name now. */
int32_t output_file_reopen(struct output_file *file);
/* Flushes, and adds "wrote PATH" to the summary. */
int32_t output_file_finish(struct output_file *file);
/* Does not flush. */
void output_file_close(struct output_file *file);
