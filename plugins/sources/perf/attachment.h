/* The descriptors through which one thread and all that it starts report, or else the CPUs. */
#pragma once

#include "plan.h"

/* Each CPU's rings; NULL for a kind that is not in use. */
struct cpu {
    int number;
    struct ring *rings[N_RING_KINDS];
};

enum { EVERY_THREAD = -1 };

struct attachment;

/* Whether the kernel can be kept from swapping the events of related tasks. */
bool attachment_can_forbid_swaps(void);

/* Whether a rule samples it at intervals of time. */
bool opening_is_timer(const struct opening *opening);
/* Whether it is opened on the target's threads. If not, it is opened once, on EVERY_THREAD. */
bool opening_is_per_thread(const struct plan *plan, const struct opening *opening);
/* Whether attachment_open would find anything to open. */
bool attachment_is_needed(const struct plan *plan, const struct probe *probe, int32_t tid);

/* Opens the plan's events for one probe or, with NULL, all the others. With `on_exec` it starts at
 * the thread's next exec, and otherwise now. `number` is as in struct origin. G_FILE_ERROR_NOENT
 * means that the thread has gone. */
struct attachment *attachment_open(struct plan *plan, const struct probe *probe, const GArray *cpus,
                                   int32_t tid, bool on_exec, uint32_t number, GError **error);
/* Attaches the programs of the opening that holds breakpoints, unless `fds` has them. They stay
 * until those are closed, and run in every process that has the breakpoints through any attachment.
 */
bool attachment_add_programs(const struct attachment *attachment, int fds[2], GError **error);
/* Whether the thread and its descendants have all gone. */
bool attachment_is_finished(const struct attachment *attachment);
/* Stops its events, and adds the records that the kernel dropped to the count of each ring kind. */
void attachment_stop(struct attachment *attachment, uint64_t dropped[N_RING_KINDS]);
/* Closes the descriptors of one that is stopped. The records that it has made stay readable. */
void attachment_release(struct attachment *attachment);
/* The stream no longer knows its records after this. */
void attachment_close(struct attachment *attachment);
