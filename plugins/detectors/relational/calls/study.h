/* The state of one instance: what is being watched, and what it is compared with. */
#pragma once

#include <pavcore/helpers.h>

#include "baseline.h"
#include "calls.h"
#include "online.h"
#include "pair.h"

struct study {
    struct pav_instance *self;
    struct routines routines;
    struct census census; /* Of this run or, online, of the current window. */
    uint32_t symptom;     /* Or ROUTINE_NONE. */
    int64_t now;
    uint64_t lost;

    /* It watches either a program's calls, perhaps with a zoom, or a pair of events. */
    struct executable *program;
    struct zoom *zoom;
    struct calls *calls;
    struct hotspots *hotspots; /* Only beside a baseline. */
    struct pair *pair;

    /* At most one of these; with neither, the run is only saved. */
    struct baseline *baseline;
    struct online *online;
};

static inline const char *study_name(const struct study *study, uint32_t routine)
{
    return routines_at(&study->routines, routine)->name;
}

/* Reads the options, opens the program and the baseline, and subscribes. */
int32_t study_plan(struct study *study);
