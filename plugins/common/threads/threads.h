/* The name and the process of each thread in a trace, and which processes were asked for. */
#pragma once

#include <pavcore/plugin.h>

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
    bool awaits_mapping;  /* It has mapped nothing since an exec. */
    int32_t latest_child; /* The last thread or process that it started; or 0. */
    int32_t host_tid;     /* From threads_learn_host_tid; or 0. */
    int64_t born;         /* If live: the uptime at which its birth was read; or 0. */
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
    GHashTable *by_host_tid; /* Their tids. */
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
/* A program's name may be longer than a thread's, so its mappings select it too. Returns
 * true if the process was taken to have exited in its exec. */
bool threads_map(struct threads *threads, int32_t pid, const char *path);

/* For a live source's `finish`: gives host->keep_process those that were born in the trace. */
void threads_keep_children(const struct threads *threads, struct pav_instance *self);

/* A running thread's cgroup (v2), from /proc. To be freed; NULL if it has gone or has none. */
char *threads_read_cgroup(int32_t tid);

/* For a trace from within a pid namespace. The second returns 0 for a thread that is not known. */
void threads_learn_host_tid(struct threads *threads, int32_t tid, int32_t host_tid);
int32_t threads_local_tid(const struct threads *threads, int32_t host_tid);

/* While one CPU's records are missing, open pairs are voided at short intervals, since their ends
 * may be among those. This is the first such moment from `time` on. The moments are fixed, so that
 * which pairs are left does not depend on which other events are read. */
static inline int64_t threads_next_void(int64_t time)
{
    enum { INTERVAL = 20000 }; /* A thread cannot leave its CPU and come back any faster. */
    return (time + INTERVAL - 1) / INTERVAL * INTERVAL;
}

/* For a recording: selects only the processes of this name or, if it is NULL, of this pid. */
void threads_select(struct threads *threads, int32_t pid, const char *name);
/* For a live target: adds a process, and all that it goes on to start, to the selected ones. */
void threads_select_family(struct threads *threads, int32_t pid);

static inline bool threads_is_selected(const struct threads *threads, int32_t pid)
{
    return !threads->selected || g_hash_table_contains(threads->selected, GINT_TO_POINTER(pid));
}
