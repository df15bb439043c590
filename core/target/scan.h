/* Finds processes by any of several names. The results are arrays of pid_t. */
#pragma once

#include "base/pool.h"

#include <sys/types.h>

/* Looks at every process. Offers the names that do not match to `guess`, which may be NULL. */
GArray *scan_all(struct pool *pool, const GPtrArray *names, struct pav_guess *guess);

/* Starts out zeroed. */
struct rescan {
    int64_t next_full_scan;
    pid_t last_pids[2]; /* As of the two latest full scans, the older first. */
};

/* For calling often. It looks at every process a few times a second, and otherwise at new ones. */
GArray *scan_again(struct rescan *rescan, struct pool *pool, const GPtrArray *names);
