/* The stream of events from one running process. */
#pragma once

#include "common/dotnet/eventpipe/rundown.h"
#include "common/dotnet/eventpipe/trace.h"
#include "demand.h"

/* What the sessions of one source share. */
struct session_context {
    struct pav_instance *self;
    struct dotnet_catalog *catalog;
    const struct demand *demand;
    struct dotnet_timeline *timeline;
};

struct session {
    struct pav_instance *self;
    struct endpoint *endpoint;
    struct rundown *rundown;
    struct ipc_session ipc; /* Its descriptor is -1 once the stream has ended. */
    int stop_fd;
    int64_t last_heard;
    struct trace trace;
};

struct session *session_open(const struct session_context *context, int pid, GError **error);
void session_free(struct session *session);

static inline bool session_is_open(const struct session *session)
{
    return session->ipc.fd >= 0;
}

/* Reads once from the stream, which poll has found ready. */
void session_read(struct session *session);
/* Asks the runtime to write what it still holds, and end the stream. */
void session_stop(struct session *session);
/* Ends a stopped session whose runtime has been silent for too long. */
void session_check_patience(struct session *session, int64_t now);
/* The time up to which all of its events have arrived. */
int64_t session_horizon(const struct session *session, int64_t now);
/* The same for a process that is silent, or has yet to be attached. */
int64_t session_idle_horizon(int64_t now);
