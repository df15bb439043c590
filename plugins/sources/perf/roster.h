/* The threads that have the target's per-thread events, by attachment or by inheritance. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct roster_process {
    int32_t pid;
    unsigned n_threads, n_anchored;
    bool is_partial; /* It may have threads that are not listed. */
};

struct roster_thread {
    struct roster_process *process;
    int64_t attached_at; /* 0 if it has inherited its events. */
    int64_t anchored_at; /* INT64_MAX if it has no anchor; see layer.h. */
};

struct roster {
    GHashTable *threads;   /* By tid. */
    GHashTable *processes; /* By pid. Each goes with its last thread. */
};

struct roster *roster_new(void);
void roster_free(struct roster *roster);

/* Returns the thread, also if it was listed already. */
struct roster_thread *roster_add(struct roster *roster, int32_t pid, int32_t tid);
void roster_set_anchored(struct roster_thread *thread, int64_t time);
void roster_remove(struct roster *roster, int32_t tid);

/* Each takes a NULL roster, and returns NULL for one that is not listed. */
struct roster_thread *roster_thread(const struct roster *roster, int32_t tid);
struct roster_process *roster_process(const struct roster *roster, int32_t pid);
