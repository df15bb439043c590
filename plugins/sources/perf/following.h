/* Gives the session each process of the target, at the start and as more appear. */
#pragma once

#include "lookout.h"

struct following {
    struct session *session;
    struct probes *probes;
    struct lookout *lookout; /* NULL unless the session has a roster. */
    bool has_warned;
    uint64_t n_failures;
};

bool following_start(struct following *following, struct session *session, struct probes *probes,
                     GError **error);
/* Takes one that was never started. */
void following_clear(struct following *following);

/* As session_drain, and acts on the births and exits among the records. */
void following_drain(struct following *following);
/* Follows the processes that have appeared. */
void following_update(struct following *following);
