/* The `span` event, whose fields depend on the extras that the runs have. */
#pragma once

#include "run.h"

#include <pavcore/helpers.h>

struct span_event {
    struct pav_instance *self;
    const struct pav_event *declared;
    GPtrArray *extras;    /* Their keys, in the order of their fields. */
    GHashTable *field_of; /* From a key to its field's number. */
    uint64_t *omitted_extras;
};

void span_event_init(struct span_event *event, struct pav_instance *self);
void span_event_clear(struct span_event *event);
/* Notes a run's extras, for the next declaration. */
void span_event_learn(struct span_event *event, const struct run *run);
int32_t span_event_declare(struct span_event *event);
/* `zero` is where the run's baseline is on the axis. Returns as host->emit. */
int32_t span_event_emit(const struct span_event *event, const struct run *run, const char *name,
                        guint number, int64_t zero);
