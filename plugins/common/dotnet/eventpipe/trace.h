/* One pass over one nettrace stream. What it does with the events depends on the members set. */
#pragma once

#include "common/dotnet/eventpipe/nettrace.h"

#include "common/dotnet/timeline.h"

struct trace {
    struct dotnet_catalog *catalog;   /* Declare the types of event in it. */
    struct dotnet_process *process;   /* Fill in its pid and name, where they are unknown. */
    struct dotnet_methods *methods;   /* Teach it methods and modules. */
    struct dotnet_timeline *timeline; /* Place the recording on it, and */
    bool delivers;                    /* add the wanted events to it. */
    const struct pav_run *selection;  /* Of a recording of several processes, what -p selects. */
    int64_t live_since;               /* For a live stream, the time before it was asked for. */

    /* Results */
    struct nettrace reader;
    struct dotnet_clock clock;
    int64_t ordered; /* No event that is still to come is older. */
    int64_t newest;
    uint64_t undeclared; /* Events of types that the core had no room for. */
    uint8_t pointer_size;
    bool names_process;
};

/* Call it once the members are set, and do not move the struct afterwards. */
void trace_open(struct trace *trace);
void trace_close(struct trace *trace);
/* Waits for more of a stream, and decodes it. False if the stream has ended, if nothing came within
 * `timeout_ms`, or if `cancel_fd` has become readable. Either may be -1. */
bool trace_read(struct trace *trace, int fd, int cancel_fd, int timeout_ms);
