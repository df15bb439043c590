/* A name that the pipeline has asked for, across all releases of the target. */
#pragma once

#include "common/probes/probe.h"

struct request {
    char *name;
    bool is_raw;                   /* Its places were given, and hold for one file only. */
    const struct pav_event *event; /* NULL while it waits for the target. */
    struct probe *latest;          /* The probe that declared the event, or used it last. */
    GHashTable *open_calls;
    bool has_gap; /* A probe was taken out, and none has taken its place yet. */
};

struct request *request_new(const char *name);
void request_free(struct request *request);

/* Gives a new probe its event, which is declared anew unless the fields are as before. */
bool request_bind(struct request *request, struct probe *probe, struct pav_instance *self,
                  GError **error);
static inline bool request_is_wanted(const struct request *request)
{
    return request->event && request->event->rows;
}
/* Whether a waiting request is just another way to read some rule's EVENT.FIELD. */
bool request_is_misreading(const struct request *request, const GPtrArray *all);

/* Puts a list of probes in the order in which they have to be armed. */
void probes_sort_for_arming(GPtrArray *probes);
/* Adds a probe to a list in which no two report the same call to one rule. */
void probes_add_without_overlap(GPtrArray *probes, struct probe *probe);
