/* One connection to the database, for one thread: posts lines, and says what came of it. */
#pragma once

#include "endpoint.h"

#include <stdatomic.h>

enum verdict {
    VERDICT_STORED,
    VERDICT_REJECTED, /* Sending the same again cannot help. */
    VERDICT_TOO_LARGE,
    VERDICT_UNAVAILABLE,  /* The same bytes should be sent again. */
    VERDICT_SERVER_ERROR, /* Likewise, but it may never heal. */
    VERDICT_MISCONFIGURED /* Nothing will be stored until someone acts. */
};

struct reply {
    enum verdict verdict;
    const char *cause;   /* For the user, with no secret; lasts until the next post. */
    int64_t retry_after; /* What the server asked for, in nanoseconds, or 0. */
    uint64_t n_rejected; /* 0 unless the server said how many. */
};

/* Setting `cancelled` ends a post within a second. */
struct client *client_new(const struct endpoint *endpoint, const atomic_bool *cancelled);
void client_free(struct client *client);
/* Blocks for up to the option `timeout`. */
struct reply client_post(struct client *client, const char *lines, size_t length);
