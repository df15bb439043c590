/* The plan, opened on the target: the rings of each CPU, and the attachments.
 *
 * Without BPF, each thread has an attachment, which its children inherit. With BPF, the kernel
 * keeps the set of the target's processes, and most events are opened once for each CPU. A probe
 * still needs an event on some thread of each process, or the kernel would put its breakpoints into
 * every process that maps the file. */
#pragma once

#include "common/bpf/target-set.h"
#include "layer.h"
#include "roster.h"

struct session {
    struct plan *plan;
    GArray *cpus;
    struct target_set *target;      /* NULL unless the plan uses BPF. */
    int bell;                       /* Readable when the target has changed; or -1. */
    struct roster *roster;          /* NULL unless births have to be told; see lookout.h. */
    bool needs_anchors;             /* See layer.h. */
    uint64_t dropped[N_RING_KINDS]; /* By the attachments that have been stopped. */

    /* The rest is private. */
    GMutex lock; /* For the layers and `dropped`, since any thread may disarm a probe. */
    GPtrArray *layers;
    bool has_probes;
    bool is_following; /* Some thread has been attached to. */
    bool uses_rings;   /* Some event writes to them. */
    uint32_t n_attached;
};

/* Opens the rings, and the events that are for every thread. Close the session even if this fails.
 */
bool session_open(struct session *session, struct plan *plan, bool has_probes, GError **error);
/* Takes one that was never opened, or is closed already. */
void session_close(struct session *session);

/* Follows a child from its exec on. */
bool session_follow_command(struct session *session, int32_t pid, GError **error);
/* Follows all threads of a running process. G_FILE_ERROR_NOENT means that it has gone. */
bool session_follow_process(struct session *session, int32_t pid, GError **error);
void session_follow_machine(struct session *session);
/* Whether any rows come from events of single threads, which the kernel does not follow. */
bool session_needs_every_thread(const struct session *session);

/* Opens a probe that is in the plan, on the threads so far and all that are followed later. */
bool session_arm(struct session *session, const struct probe *probe, GError **error);
/* From any thread. */
void session_disarm(struct session *session, const struct probe *probe);
/* Tells of a thread that has inherited its events at this time. `parent_tid` may be 0. */
bool session_add_child(struct session *session, const struct task_record *birth, int64_t time,
                       GError **error);
/* Attaches to those of a process's threads that need it, and are not on the roster. */
bool session_add_threads(struct session *session, int32_t pid, GError **error);
/* Tells of an exit. Other threads may have to take over the breakpoints. */
bool session_forget_thread(struct session *session, int32_t tid, GError **error);

/* Moves what every ring holds into the stream. */
void session_drain(struct session *session);
/* Gives back the descriptors of threads that had gone by the previous call. The stream must have
 * been released up to that time. */
void session_sweep(struct session *session);
/* Stops all events, and completes `dropped`. */
void session_stop(struct session *session);
