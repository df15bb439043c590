/* The plan, opened on the target: the rings of each CPU, and an attachment for each thread. */
#pragma once

#include "attachment.h"

struct session {
    struct plan *plan;
    GArray *cpus;
    GPtrArray *attachments;
    GPtrArray *finished; /* Attachments whose last records may still be on their way. */
    uint32_t n_attached;
    uint64_t dropped[N_RING_KINDS]; /* By the attachments that have been stopped. */
};

/* Opens the rings. Close the session even if this fails. */
bool session_open(struct session *session, struct plan *plan, GError **error);
/* Takes one that was never opened, or is closed already. */
void session_close(struct session *session);

/* Follows a child from its exec on. */
bool session_follow_command(struct session *session, int32_t pid, GError **error);
/* Follows all threads of a running process. G_FILE_ERROR_NOENT means that it has gone. */
bool session_follow_process(struct session *session, int32_t pid, GError **error);
bool session_follow_machine(struct session *session, GError **error);

/* Moves what every ring holds into the stream. */
void session_drain(struct session *session);
/* Gives back the descriptors of threads that had gone by the previous call. The stream must have
 * been released up to that time. */
void session_sweep(struct session *session);
/* Stops all events, and completes `dropped`. */
void session_stop(struct session *session);
