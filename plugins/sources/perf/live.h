/* Decides what becomes of each record of a running program, once it is its turn. */
#pragma once

#include "session.h"

struct live {
    struct stream stream;
    struct blocked *blocked;       /* Borrowed; may be NULL. */
    const struct session *session; /* Borrowed. */

    /* The rest is private. */
    int32_t own_pid; /* Left out, with the children that it goes on to start. */
    bool ignores_children;
    int64_t next_duty;        /* As offload_next_duty. */
    bool lost_tasks;          /* Records of threads and mappings were dropped. */
    GArray *deliveries;       /* The latest on each CPU; see is_second_delivery. */
    GHashTable *hidden_names; /* Of the programs that the user has been warned of. */
};

struct live *live_new(struct pav_instance *self);
/* Its stacks must all have been released, so wait for `destroy`. Takes NULL. */
void live_free(struct live *live);

/* These two take the records that are due, and then do as the stream's. */
int32_t live_advance(struct live *live, int64_t horizon);
int32_t live_finish(struct live *live, uint64_t lost_in_total);
