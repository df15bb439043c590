/* Runs the first steps of the rules in the kernel: it filters, pairs and counts events in BPF
 * programs that it generates, and copies a stack only where a finding may need it. The detectors
 * still run, on what is left. The README says how the parts fit together.
 *
 * Every function but the first two takes NULL, which stands for a run without BPF. */
#pragma once

#include "../plan.h"
#include "common/bpf/target-set.h"

struct offload;

/* Whether it can be had here. The error gives the cause and the remedy. */
bool offload_check(GError **error);
/* Gives a system call's entry the fields that only a program can fill in. */
void offload_add_fields(struct tracepoint *tracepoint, struct pav_instance *self);

/* ---- Planning, which changes nothing in the kernel ------------------------------------------- */

/* Chooses the events that get a program. Removes the queries that it takes over from `queries`. */
struct offload *offload_new(struct plan *plan, const struct events *events, GPtrArray *queries);
void offload_free(struct offload *offload);
/* Adds their outputs to the plan, whose `needs` must be known. */
void offload_plan(struct offload *offload);
bool offload_has_event(const struct offload *offload, const struct pav_event *event);
/* Whether a probe gets a program. It may be one that has appeared during the run. */
bool offload_add_probe(struct offload *offload, const struct probe *probe);

/* ---- Running --------------------------------------------------------------------------------- */

/* Before the plan is opened: makes the maps. */
bool offload_open(struct offload *offload, GError **error);
/* Once it is: loads and attaches the programs of all but probes. */
bool offload_start(struct offload *offload, const struct target_set *target, GError **error);
/* Loads the program of a probe that has one, and gives it to the probe's opening. */
bool offload_arm(struct offload *offload, const struct probe *probe, GError **error);
/* Lets go of it. From any thread, though never during offload_arm. */
void offload_disarm(struct offload *offload, const struct probe *probe);
/* Call it as the run starts, and then about every 25 ms. */
void offload_update(struct offload *offload);
void offload_stop(struct offload *offload);

/* For a sample of a CHANNEL_PROGRAM, which it rewrites. */
void offload_take_sample(struct offload *offload, const struct moment *moment);
/* The time before which offload_reach has nothing to do. */
int64_t offload_next_duty(const struct offload *offload);
/* Emits what the kernel has counted, before the stream moves on to this time. */
void offload_reach(struct offload *offload, int64_t time);
/* Emits all that is left in the kernel, after the last sample. */
void offload_finish(struct offload *offload);
/* Takes the programs and maps out of the kernel. */
void offload_close(struct offload *offload);
