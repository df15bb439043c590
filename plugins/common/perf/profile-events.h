/* The profile:* events, as the perf sources declare them. */
#pragma once

#include "common/profile/profile.h"

/* All but profile:note start with these fields. Three at most follow. */
enum { PROFILE_PID, PROFILE_TID, PROFILE_COMM, PROFILE_OWN_FIELDS, PROFILE_MAX_FIELDS = 6 };

struct profile_events {
    const struct pav_event *of_kind[PROFILE_KINDS];
    int64_t recording; /* The one that is being read, from 1; 0 in a live run. */
};

/* As a source's `find`: declares them all, once, if `name` means any of them. A glob has to start
 * with "profile:", or `*` would be taken as a request for a profile, except when listing. */
int32_t profile_events_find(struct profile_events *events, struct pav_instance *self,
                            const char *name);
/* Whether anybody takes any of them. */
bool profile_events_are_wanted(const struct profile_events *events);

/* Whether the samples are taken with no regard to which recording they are from. */
bool profile_events_merge_recordings(const struct profile_events *events);

static inline bool profile_events_need_stacks(const struct profile_events *events,
                                              enum profile_kind kind)
{
    return events->of_kind[kind] && events->of_kind[kind]->rows && events->of_kind[kind]->stacks;
}
