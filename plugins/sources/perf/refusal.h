/* Why the kernel has refused a perf event: the setting as it is, and the command that cures it.
 * Each function's result is to be freed. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* For an errno of perf_event_open. `attr` may be zeroed if the event asked for no privilege. */
char *attr_explain(const struct perf_event_attr *attr, int error);
/* For rings that could not be locked in memory, though each CPU's took only `size` in all. */
char *refusal_explain_memory(uint64_t size);
/* For EMFILE while attaching to a thread, and to the others of its process, with this many events.
 */
char *refusal_explain_descriptors(int32_t tid, uint64_t n_events, uint64_t n_cpus);
