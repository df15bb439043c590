/* A record has only a thread's id. This knows its process and its name. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TASK_NAME_SIZE 16

struct task {
    int32_t tid;
    int32_t pid;               /* The tid, for want of anything better. */
    char name[TASK_NAME_SIZE]; /* Empty if unknown. */
    bool followed;             /* It belongs to the target. */
    int64_t maps_read;
};

struct tasks {
    bool live;
    GHashTable *by_tid;
    struct task *latest;
    guint prune_at;

    /* The source may set these before the first look-up. */
    const char *(*recorded_name)(void *context, int32_t tid);
    void *context;
    bool selective; /* Only these are followed, with their descendants; otherwise all are. */
    int32_t wanted_pid;
    const char *wanted_name;
    bool any_followed;
};

void tasks_init(struct tasks *tasks, bool live);
void tasks_clear(struct tasks *tasks);

/* Never NULL: a stranger is added. The result lasts until the next look-up. */
struct task *tasks_look_up(struct tasks *tasks, int32_t tid);

static inline struct task *tasks_get(struct tasks *tasks, int32_t tid)
{
    struct task *latest = tasks->latest;
    return latest && latest->tid == tid ? latest : tasks_look_up(tasks, tid);
}

/* Returns the child. */
struct task *tasks_fork(struct tasks *tasks, int32_t parent, int32_t child, bool is_thread);
void tasks_rename(struct tasks *tasks, struct task *task, const char *name);
