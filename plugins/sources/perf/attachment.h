/* The descriptors through which one thread, and all that it starts, report. */
#pragma once

#include "plan.h"

/* Each CPU's rings; NULL for a kind that is not in use. */
struct cpu {
    int number;
    struct ring *rings[N_RING_KINDS];
};

enum { EVERY_THREAD = -1 };

struct attachment;

/* With `on_exec` it starts at the thread's next exec, and otherwise now. `number` is as in struct
 * origin. G_FILE_ERROR_NOENT means that the thread has gone. */
struct attachment *attachment_open(struct plan *plan, const GArray *cpus, int32_t tid, bool on_exec,
                                   uint32_t number, GError **error);
/* Whether the thread and its descendants have all gone. */
bool attachment_is_finished(const struct attachment *attachment);
/* Stops its events, and adds the records that the kernel dropped to the count of each ring kind. */
void attachment_stop(struct attachment *attachment, uint64_t dropped[N_RING_KINDS]);
/* The stream no longer knows its records after this. */
void attachment_close(struct attachment *attachment);
