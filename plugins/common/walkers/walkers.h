/* Gathers the frames of Python and JavaScript for a live source's samples.
 *
 * An interpreter's frames are gone a moment after a sample, so a walker reads them in the kernel.
 * Its result comes through a ring of its own, and is joined to the sample as `runtime_data`. */
#pragma once

#include <pavcore/stacks.h>

#include <glib.h>
#include <linux/bpf.h>
#include <stdbool.h>

struct bpf_object;
struct target_set;
struct walkers;

/* Has the symbolizer look out for runtimes. Until walkers_start, only walkers_look yields frames.
 */
struct walkers *walkers_new(struct pav_instance *self, struct pav_symbolizer *symbolizer);
/* Before the symbolizer is. Takes NULL, as do all that follow. */
void walkers_free(struct walkers *walkers);

/* Before any event is opened. If the kernel refuses, the stacks that lack frames say why. */
void walkers_start(struct walkers *walkers, const struct target_set *target);
/* A program that has output a sample with a user stack ends with a tail call to index 0 of this
 * array; -1 if there is none. */
int walkers_calls_fd(struct walkers *walkers, enum bpf_prog_type type);
/* In place of target_set_filter_fd, for an event that copies the user stack; or -1. A rationed one
 * also drops the samples beyond some thousands a second. */
int walkers_filter_fd(struct walkers *walkers, bool is_rationed);
/* Has each of the target's threads walked as it starts another, before any sample of that. */
void walkers_walk_forks(struct walkers *walkers);
/* For an object that includes requests.bpf.h: before it is loaded, and once it is attached. */
void walkers_share(struct walkers *walkers, struct bpf_object *object);
void walkers_serve_requests(struct walkers *walkers);
/* The walkers are loaded when a runtime turns up, which takes longer than Python does to start.
 * This loads them at once. */
void walkers_load(struct walkers *walkers);

/* Walks a thread that has been blocked since before the call, for a sample that has this time. */
void walkers_look(struct walkers *walkers, int32_t pid, int32_t tid, uint64_t sp, uint64_t pc,
                  int64_t time);
/* After the samples' rings have been drained. No sample before `taken` will be joined any more. */
void walkers_drain(struct walkers *walkers, int64_t taken);

/* Each sets the capture's runtime_data, which lasts until the next call. They differ in when the
 * walk is made: before the sample (by a filter or a look), after it (by a tail call), or never. */
void walkers_join_earlier(struct walkers *walkers, struct pav_capture *capture);
void walkers_join_later(struct walkers *walkers, struct pav_capture *capture);
void walkers_join_none(struct walkers *walkers, struct pav_capture *capture);
/* Likewise for the walk that was requested with this time, however long the thread has waited. */
void walkers_join_requested(struct walkers *walkers, struct pav_capture *capture, int64_t time);
