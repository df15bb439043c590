/* Gives each row its time on the axis, and emits it in order. */
#pragma once

#include "pass.h"

/* Returns PAV_NO if the row has to be left out. */
int32_t timing_find(struct pass *pass, const struct record *record, int64_t *time);
/* Emits the reader's values, or holds them back if the time is a leap. */
int32_t timing_add_row(struct pass *pass, int64_t time, uint64_t line);
/* Emits any row that is held back. `next` is the time of the one that follows it, or INT64_MAX. */
int32_t timing_settle(struct pass *pass, int64_t next);
