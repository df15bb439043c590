/* The name and the process of each thread in a trace, and which processes were asked for. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define COMM_SIZE 16

/* A source that knows more of a thread starts a struct of its own with this. */
struct thread {
    int32_t tid;
    int32_t pid;          /* The tid, for want of anything better. */
    char comm[COMM_SIZE]; /* Empty if unknown. */
    bool exited;
};

struct threads {
    bool live;
    GHashTable *selected; /* Pids; NULL if every process is wanted. */
    /* A source may set this, to name the threads that a recording never introduces. */
    const char *(*recorded_name)(void *context, int32_t tid);
    void *context;

    /* The rest is private. */
    size_t thread_size;
    GHashTable *by_tid;
    struct thread *latest;
    GQueue exited; /* Tids, oldest first: a thread's last events come after its exit. */
    const char *wanted_name;
    bool selects_children;
};

/* With `live`, /proc tells of threads that are older than the trace. Each thread starts as
 * `thread_size` zeroed bytes from g_malloc, and ends in `free_thread`. */
void threads_init(struct threads *threads, bool live, size_t thread_size,
                  GDestroyNotify free_thread);
void threads_clear(struct threads *threads);

/* Never NULL: a stranger is added. The result lasts until the next fork or exit. */
struct thread *threads_look_up(struct threads *threads, int32_t tid);

static inline struct thread *threads_get(struct threads *threads, int32_t tid)
{
    struct thread *latest = threads->latest;
    return latest && latest->tid == tid ? latest : threads_look_up(threads, tid);
}

/* For a new thread rather than a process, the two pids are equal. */
void threads_fork(struct threads *threads, int32_t parent_pid, int32_t parent_tid, int32_t pid,
                  int32_t tid);
void threads_exit(struct threads *threads, int32_t tid);
/* After an exec, a process stays selected by name only if `comm` is that name. */
void threads_rename(struct threads *threads, int32_t pid, int32_t tid, const char *comm,
                    bool is_exec);
/* A program's name may be longer than a thread's, so its mappings select it too. */
void threads_map(struct threads *threads, int32_t pid, const char *path);

/* For a recording: selects only the processes of this name or, if it is NULL, of this pid. */
void threads_select(struct threads *threads, int32_t pid, const char *name);
/* For a live target: adds a process, and all that it goes on to start, to the selected ones. */
void threads_select_family(struct threads *threads, int32_t pid);

static inline bool threads_is_selected(const struct threads *threads, int32_t pid)
{
    return !threads->selected || g_hash_table_contains(threads->selected, GINT_TO_POINTER(pid));
}
