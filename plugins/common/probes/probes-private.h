/* What the files behind probes.h share. */
#pragma once

#include "common/probes/installation.h"
#include "common/probes/processes.h"
#include "common/probes/releases.h"
#include "common/probes/request.h"
#include "common/probes/resolver.h"

struct probes {
    struct pav_instance *self;
    const char *tracefs;
    GPtrArray *requests; /* In the order in which they were made. */
    GHashTable *by_name;
    GPtrArray *all;            /* Every probe that has had an event. */
    struct resolver *resolver; /* Made for the first function, and dropped when the run starts. */
    GHashTable *warnings;      /* Those that have been given. */

    /* From probes_start on, if any are in use. */
    struct installation *installation;
    struct releases *releases;
    struct processes *processes;
    GHashTable *written;  /* The origins whose probes are out because of a writer. */
    GPtrArray *displaced; /* Of struct displaced: those that wait for a writer to finish. */
    bool is_running;
    int64_t next_update, next_eviction;
};

/* Gives a warning, unless it has been given before. */
G_GNUC_PRINTF(2, 3) void probes_warn(struct probes *probes, const char *format, ...);
/* Gives the warnings about what a probe will miss. */
void probes_warn_of(struct probes *probes, const struct probe *probe);
