/* One .etl file. A survey finds its processes, its types of event and the buffers that have events
 * of the .NET runtime; the replay reads only those buffers. */
#pragma once

#include "processes.h"

#include "common/dotnet/timeline.h"

struct log {
    struct pav_instance *self;
    struct dotnet_catalog *catalog;
    const char *name;
    int fd;
    struct log_header header;
    struct processes *processes;
    GHashTable *types; /* A provider, id and version to its dotnet_type. */
    GArray *index;     /* Those buffers, by the time of their oldest such event. */
    char *problem;     /* What ended the survey early, or NULL. */
};

/* Takes over `fd`, and surveys it. NULL if it is no .etl file. */
struct log *log_open(struct pav_instance *self, struct dotnet_catalog *catalog, const char *name,
                     int fd);
void log_free(struct log *log);
/* Returns as host->emit. */
int32_t log_replay(struct log *log, struct dotnet_timeline *timeline);
