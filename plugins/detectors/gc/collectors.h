/* Which runtimes the target has, and the events that show their collectors' pauses. */
#pragma once

#include <pavcore/helpers.h>

#include <glib.h>

enum role {
    ROLE_BEGIN,
    ROLE_END,
    ROLE_PROOF, /* Between the two: it is a collection that has stopped the program. */
    ROLE_WHOLE  /* The runtime tells of the pause itself, and its duration. */
};

struct trigger {
    char *event;
    enum role role;
    const char *runtime;
    bool needs_proof; /* The runtime also stops the program for other reasons. */
    bool may_migrate; /* A pause can end in another thread. */
    bool may_nest;    /* A finalizer can call the collector again. */
};

/* A new array of struct trigger; NULL, with the reason given to pav_fail, if there are none. */
GArray *collectors_find(struct pav_instance *self);
