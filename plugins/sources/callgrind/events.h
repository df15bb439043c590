/* The events of the source, and its records as their rows. */
#pragma once

#include <pavcore/helpers.h>

#include "parser.h"

#define EVENT_PREFIX "callgrind:"

struct events {
    struct pav_instance *self;
    struct pav_writer *writer; /* NULL until they are declared. */
    const struct pav_event *declared[N_RECORD_KINDS];
    int64_t time; /* Counts have no clock, so all rows get this one. */
    uint64_t run;
};

/* Does nothing the second time. `flags` are pav_event_flags. */
int32_t events_declare(struct events *events, struct pav_instance *self, uint32_t flags);
void events_clear(struct events *events);
/* Emits a file's records as part of a run. Damage is logged as an error, and marked as a loss. */
void events_emit_file(struct events *events, struct line_reader *lines, const char *name,
                      uint64_t run);
