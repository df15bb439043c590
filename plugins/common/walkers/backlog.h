/* Walks that wait for their samples, which come through other rings. A walk belongs to the sample
 * of its thread that is next to it in time, and has the same registers. */
#pragma once

#include <glib.h>

#include "format.h"

/* How long a walk is kept for a sample that comes after its turn. */
#define BACKLOG_GRACE_NS INT64_C(100000000)

struct backlog;

struct backlog *backlog_new(void);
void backlog_free(struct backlog *backlog);

/* Copies the record. */
void backlog_add(struct backlog *backlog, const struct walk_header *record, size_t size);
/* Walks were lost, so a sample's neighbour in this time may be that of another sample. */
void backlog_note_losses(struct backlog *backlog, struct walk_losses losses);
/* The samples up to this time have had their turn. `park` sees each requested walk that is dropped
 * while its thread may still be waiting there. */
void backlog_forget(struct backlog *backlog, int64_t time,
                    void (*park)(void *context, const struct walk_header *walk), void *context);

/* `sample` has a tid, sp, pc and time. NULL if there is none, or it cannot be told. */
const struct walk_header *backlog_find_earlier(const struct backlog *backlog,
                                               const struct walk_header *sample);
const struct walk_header *backlog_find_later(const struct backlog *backlog,
                                             const struct walk_header *sample);
/* The one that was requested with the sample's time. */
const struct walk_header *backlog_find_requested(const struct backlog *backlog,
                                                 const struct walk_header *sample);
/* Whether walks were lost around this time. */
bool backlog_was_losing(const struct backlog *backlog, int64_t time);
