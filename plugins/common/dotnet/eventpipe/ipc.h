/* The commands of the runtime's diagnostics protocol. Each takes a connection of its own. */
#pragma once

#include "common/dotnet/eventpipe/endpoint.h"

#include <stdint.h>

/* How long a runtime may stay silent when it owes an answer. */
enum { IPC_PATIENCE_MS = 10000 };

/* A provider that adds next to nothing to a session. */
#define IPC_QUIET_PROVIDER "Microsoft-DotNETCore-EventPipe"

struct ipc_provider {
    char *name;
    uint64_t keywords;
    uint32_t level;
    char *arguments; /* "key=value;key=value", or NULL */
};

struct ipc_request {
    const struct ipc_provider *providers;
    uint32_t n_providers;
    uint32_t buffer_mb;
    bool rundown; /* List all methods and modules when the session ends. */
};

struct ipc_session {
    int fd; /* Carries the nettrace stream, and does not block. */
    uint64_t id;
};

/* Starts a session, and waits for the answer unless `cancel_fd` (or -1) becomes readable. */
bool ipc_collect(const struct endpoint *endpoint, const struct ipc_request *request, int cancel_fd,
                 struct ipc_session *session, GError **error);
/* Asks for a session to end. The runtime answers only after the stream has been read to its end, so
 * this does not wait: it returns the connection, to be closed afterwards, or -1. */
int ipc_stop(const struct endpoint *endpoint, const struct ipc_session *session);
/* Lets a runtime that has connected to a diagnostic port start up, if the connection stays open. */
void ipc_resume(int fd);
