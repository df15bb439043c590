/* The paths of the cgroups that samples give by id. */
#pragma once

#include "record.h"

#define CGROUP_BY_THREAD (UINT64_C(1) << 63)
#define CGROUP_OF_V2 (UINT64_C(1) << 62)

/* For a live sample that is not the kernel's: an id that stands for whichever the thread is in. */
static inline uint64_t cgroups_id_by_thread(int32_t tid)
{
    return CGROUP_BY_THREAD | (uint32_t)tid;
}

/* For an id from a BPF program. Those of perf's samples may be of a v1 hierarchy. */
static inline uint64_t cgroups_id_of_v2(uint64_t id)
{
    return CGROUP_OF_V2 | id;
}

struct cgroups {
    bool live;
    bool has_read_mounts;
    char *v1_mount, *v2_mount; /* Each may be NULL. The first has the perf_event controller. */
    GHashTable *paths;         /* By id. */
};

void cgroups_init(struct cgroups *cgroups, bool live);
void cgroups_clear(struct cgroups *cgroups);
/* Takes a PERF_RECORD_CGROUP. False if it is too short. */
bool cgroups_take_record(struct cgroups *cgroups, const uint8_t *record);
/* "#ID" if the path cannot be found. The result lasts until the next call of any of these. */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id);
