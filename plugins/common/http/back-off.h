/* When to try a failing server again, and when to say so. */
#pragma once

#include <pavcore/helpers.h>

struct back_off {
    int64_t pause; /* 0 unless the last try failed. */
    int64_t resume_at;
};

/* After a failure that may pass. `retry_after` is what the server asked for, or 0. */
void back_off_grow(struct back_off *back_off, int64_t retry_after);
/* After one that lasts until someone acts. */
void back_off_await_repair(struct back_off *back_off);

/* A service may run for weeks, so a warning comes again, but not often. `*last` starts as 0. */
bool is_time_to_warn(int64_t *last);
