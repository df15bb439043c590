/* The walkers that run in the kernel, and their maps. */
#pragma once

#include <glib.h>
#include <linux/bpf.h>

#include "format.h"

struct bpf_object;
struct target_set;
struct kernel_walkers;

/* Gets each record from the kernel, which lasts until it returns. */
typedef void (*walk_receiver)(void *context, const struct walk_header *record, size_t size);

/* Loads only what leads to the walkers. */
struct kernel_walkers *kernel_walkers_new(const struct target_set *target, walk_receiver receive,
                                          void *context, GError **error);
/* Takes NULL. */
void kernel_walkers_free(struct kernel_walkers *kernel);

/* As in walkers.h. The first asks for the walker of a type of program. */
int kernel_walkers_calls_fd(struct kernel_walkers *kernel, enum bpf_prog_type type);
int kernel_walkers_filter_fd(struct kernel_walkers *kernel, bool is_rationed);
bool kernel_walkers_share(struct kernel_walkers *kernel, struct bpf_object *object, GError **error);
/* Attaches a program of gates.bpf.c to its tracepoint, unless it is attached already. */
bool kernel_walkers_attach(struct kernel_walkers *kernel, const char *gate, GError **error);
/* Loads the walkers that have been asked for since the last call. */
bool kernel_walkers_load(struct kernel_walkers *kernel, GError **error);

/* Has a process walked, or with NULL no longer. */
bool kernel_walkers_set(struct kernel_walkers *kernel, int32_t pid,
                        const struct walk_settings *settings, GError **error);
/* Passes on what has come, and returns when stacks were lost since the last call, or zeroes. */
struct walk_losses kernel_walkers_drain(struct kernel_walkers *kernel);
