/* Follows handles and cursors through a series of calls, to tell each call's file and offset. */
#pragma once

#include "call.h"

#include <stddef.h>

/* Where a call took place. */
struct io_place {
    const char *file; /* Lives until the tracker is next used. NULL if the call has no file. */
    uint64_t file_id;
    uint64_t access; /* Counts from 1; 0 if the call has no handle. */
    int64_t offset;  /* Where a transfer began; for other calls, the cursor afterwards. */
    int64_t cursor;  /* After the call. */
    uint32_t effects;
};

struct io_tracker;

struct io_tracker *io_tracker_new(void);
void io_tracker_free(struct io_tracker *tracker);

/* Takes the next call. `name` is the path that it gave or that the trace knows its handle by, or
 * NULL. A handle that was never opened becomes an access with an unknown cursor. */
void io_tracker_apply(struct io_tracker *tracker, const struct io_call *call, const char *name,
                      struct io_place *place);
/* Calls went missing: every cursor is unknown from here on. */
void io_tracker_note_gap(struct io_tracker *tracker);
/* Closes the descriptors from call->handle to call->number, or with IO_CLOEXEC marks them. */
void io_tracker_close_range(struct io_tracker *tracker, const struct io_call *call);

/* The name of the file behind the call's handle, or NULL if the handle is not known. */
const char *io_tracker_file(struct io_tracker *tracker, const struct io_call *call);
/* How many processes had to be forgotten to bound the memory. */
uint64_t io_tracker_forgotten(const struct io_tracker *tracker);

/* A file's identity, never 0: from its inode or, where the trace has none, its path. */
uint64_t io_file_id(uint16_t host, uint64_t device, uint64_t inode);
uint64_t io_path_id(uint16_t host, const char *path);
