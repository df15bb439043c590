/* What the stream knows of each thread, and which processes of a recording were asked for. */
#pragma once

#include <glib.h>

#include "record.h"

#define COMM_SIZE 16

struct thread {
    int32_t tid;
    char comm[COMM_SIZE]; /* Empty if unknown. */
    bool exited;
    bool ignored; /* It descends from the stream's `ignored_pid`, as a metric's command does. */
    uint32_t attachment; /* The highest that it has reported through; see struct origin. */

    /* The system call that it is in, while that has no stack; see stacks.c. */
    struct {
        uint64_t row; /* The serial number of the entry's row; 0 if there is no such call. */
        GSList *promises;
    } call;
};

struct threads {
    bool live;
    GHashTable *by_tid;
    struct thread *latest;
    GQueue exited; /* Tids, oldest first: a thread's last events come after its EXIT. */

    int32_t wanted_pid;
    const char *wanted_name;
    GHashTable *selected; /* Pids; NULL if every process is wanted. */
};

/* With `live`, /proc has the names of threads that are older than the stream. */
void threads_init(struct threads *threads, bool live);
void threads_clear(struct threads *threads);

/* Never NULL: a stranger is added. The result lasts until the next EXIT or FORK. */
struct thread *threads_look_up(struct threads *threads, int32_t tid);

static inline struct thread *threads_get(struct threads *threads, int32_t tid)
{
    struct thread *latest = threads->latest;
    return latest && latest->tid == tid ? latest : threads_look_up(threads, tid);
}

void threads_fork(struct threads *threads, const struct task_record *task);
void threads_exit(struct threads *threads, const struct task_record *task);
void threads_rename(struct threads *threads, const struct comm_record *comm, bool is_exec);
/* A program's name may be longer than a thread's, so its mappings select it too. */
void threads_map(struct threads *threads, int32_t pid, const char *path);

/* From now on, only processes of this name or, if it is NULL, of this pid are selected. */
void threads_select(struct threads *threads, int32_t pid, const char *name);
bool threads_is_selected(const struct threads *threads, int32_t pid);
