/* The types of event that a .NET source has declared to the core. */
#pragma once

#include "runtime-events.h"

/* The event under which every EventSource publishes its counters. */
#define DOTNET_COUNTERS "EventCounters"
/* An event in Perf Avore's examples that never existed, and that gets a hint. */
#define DOTNET_PERF_AVORE_PAUSE "GCEnd"

/* A decoded event is an array of values: those of its layout, then these. */
enum dotnet_slot {
    DOTNET_SLOT_PID,
    DOTNET_SLOT_TID,
    DOTNET_SLOT_COMM,
    DOTNET_SLOT_CPU,
    DOTNET_SLOT_ABSENT,
    DOTNET_N_SLOTS
};

struct dotnet_type {
    const struct pav_event *event;
    struct dotnet_layout layout;
    enum dotnet_use use;
    uint16_t *slots; /* For each of the event's fields, its place in the decoded event. */
};

struct dotnet_catalog;

struct dotnet_catalog *dotnet_catalog_new(struct pav_instance *self);
void dotnet_catalog_free(struct dotnet_catalog *catalog);

/* These two declare a type unless they have already, and return NULL if the core has no room. An
 * event that the runtime's table lacks is called PROVIDER/EventID and has no fields of its own. */
const struct dotnet_type *dotnet_catalog_runtime_type(struct dotnet_catalog *catalog,
                                                      enum dotnet_provider provider, uint32_t id,
                                                      uint32_t version);
const struct dotnet_type *dotnet_catalog_described_type(struct dotnet_catalog *catalog,
                                                        const char *provider, const char *name,
                                                        const struct dotnet_layout *layout);

/* The type of one of the runtime's events if the pipeline wants it, else NULL. */
const struct dotnet_type *dotnet_catalog_wanted(const struct dotnet_catalog *catalog,
                                                const struct dotnet_runtime_event *event);
/* Whether events of this type, which may be NULL, are wanted themselves or for GC/Pause. */
bool dotnet_catalog_needs(const struct dotnet_catalog *catalog, const struct dotnet_type *type);
bool dotnet_catalog_needs_stacks(const struct dotnet_catalog *catalog);

/* A source's `find` for the runtime's events. Returns PAV_OK; PAV_NO, with a hint if the name is a
 * mistyped one of theirs; or PAV_LATER for any other name of the form PROVIDER/EVENT. */
int32_t dotnet_catalog_find(struct dotnet_catalog *catalog, const char *name);
