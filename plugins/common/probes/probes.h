/* Events made of uprobes, for the live sources: func:NAME, return:NAME and probes:NAME.
 *
 * All the places of one event share one tracepoint, which a source opens like any other. The
 * kernel's `uprobe` PMU is not used: inherited by a child, it makes fork() fail. */
#pragma once

#include "common/tracepoints/tracepoint.h"

struct probe {
    struct tracepoint *tracepoint; /* Its id is set by probes_install, */
    char *kernel_name;             /* as is this: "GROUP/EVENT", a folder under events/. */
    const struct pav_event *event;
    bool at_entry;
    /* Some records are bookkeeping: ask probe_admits about each. */
    bool is_sifted;

    /* The rest is private. */
    GArray *places;
    GPtrArray *types;     /* The kernel's type for each field. */
    uint32_t record_size; /* Up to the end of the fields so far. */
    uint32_t role_offset; /* Of the enum exit_role in its records; 0 if they have none. */
    bool *yielded;        /* By function: another probe reports it. NULL if there is none such. */
    GHashTable *open_calls;
};

struct probes;

/* With `everywhere`, the probes will fire in every process that runs the file, target or not. */
struct probes *probes_new(struct pav_instance *self, bool everywhere);
/* Removes them from the kernel, so close their descriptors first. Takes NULL. */
void probes_free(struct probes *probes);

/* Whether a name is of this kind. */
bool probes_own(const char *name);
/* Does the work of a source's `find`, and adds each struct probe that is new to `declared`. Nothing
 * changes in the kernel. */
int32_t probes_find(struct probes *probes, const char *name, const char *const *request,
                    GPtrArray *declared);
/* Defines in the kernel those whose events are wanted. Returns as a source's `start`. */
int32_t probes_install(struct probes *probes);

/* Whether a record of a sifted probe, the `context`, is an event. They must come in time order. */
bool probe_admits(void *context, int32_t tid, const uint8_t *record, size_t size);
