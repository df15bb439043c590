/* Describes events to perf_event_open. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "refusal.h"

/* A disabled event whose every occurrence is sampled with its thread, time and CPU. */
struct perf_event_attr attr_new(uint32_t type, uint64_t config);
/* Leaves out all that takes a privilege to see. */
void attr_exclude_kernel(struct perf_event_attr *attr);
/* Adds the registers and this much of the user stack to each sample. */
void attr_add_user_stack(struct perf_event_attr *attr, uint32_t size);
/* Adds the kernel's frames, unless it is excluded. */
void attr_add_kernel_stack(struct perf_event_attr *attr);

/* A descriptor, or -1 with errno set. `leader` is -1 unless it joins a group. */
int attr_open(const struct perf_event_attr *attr, int tid, int cpu, int leader);
/* Opens the event on ourselves and closes it. Returns 0 or an errno. */
int attr_try(const struct perf_event_attr *attr);
