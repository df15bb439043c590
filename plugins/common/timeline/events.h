/* The timeline:* events say what each thread did with its time, at a cost that suits a service:
 * they sample short waits, which profile:* reports one by one. docs/why.md has their fields. */
#pragma once

#include <pavcore/plugin.h>
#include <stdbool.h>

#include "policy.h"

#define TIMELINE_PREFIX "timeline:"
#define TIMELINE_EVENTS "timeline:*"

enum timeline_kind {
    TIMELINE_SAMPLE, /* Of a running thread. */
    TIMELINE_WAIT,
    TIMELINE_WAKEUP, /* In the waking thread, before the wait that it ends. */
    TIMELINE_MARK,
    TIMELINE_KINDS
};

/* The fields of each, in order. All but a mark start with the thread's. */
enum { TIMELINE_PID, TIMELINE_TID, TIMELINE_COMM, TIMELINE_OWN_FIELDS };
enum { SAMPLE_DURATION = TIMELINE_OWN_FIELDS };
enum {
    WAIT_DURATION = TIMELINE_OWN_FIELDS,
    WAIT_RUNNABLE,
    WAIT_WEIGHT,
    WAIT_FLAGS,
    WAIT_BEHIND_TID,
    WAIT_BEHIND_COMM,
    TIMELINE_MAX_FIELDS
};
enum { WAKEUP_WOKEN_TID = TIMELINE_OWN_FIELDS, WAKEUP_INTERRUPT };
enum { MARK_LAG, MARK_LOST, MARK_HAS_WAITS };

/* WAIT_BEHIND_TID of a thread that waited for a CPU on which nothing ran. */
#define TIMELINE_IDLE_TID 0
/* That of one for which it is not known. */
#define TIMELINE_NO_TID (-1)

struct timeline_description {
    const char *name;
    const char *help;
    struct pav_field fields[TIMELINE_MAX_FIELDS + 1];
};

extern const struct timeline_description timeline_descriptions[TIMELINE_KINDS];

/* TIMELINE_KINDS if the event is none of them. */
enum timeline_kind timeline_kind_of(const struct pav_event *event);

/* As a source has declared them. */
struct timeline_events {
    const struct pav_event *of_kind[TIMELINE_KINDS];
};

/* As a source's `find`: declares them all, once, if `name` means any of them. */
int32_t timeline_events_find(struct timeline_events *events, struct pav_instance *self,
                             const char *name);
bool timeline_events_are_wanted(const struct timeline_events *events);
