/* Groups the calls that were slow for the same reason, which is their longest part. */
#pragma once

#include "common/output/printout.h"

struct reasons;

struct reasons *reasons_new(void);
/* Takes NULL. */
void reasons_free(struct reasons *reasons);

/* Counts a call, and says whether to show it: the first `burst` of a group are, and any that takes
 * twice as long as those shown so far. With a burst of 0 they all are. */
bool reasons_add(struct reasons *reasons, const char *detector, const char *reason,
                 int64_t duration, int64_t burst);
/* A line for each group that has had calls since it was last printed. */
void reasons_put_news(struct reasons *reasons, struct printout *printout);
/* All groups, those with the most time first, unless each has only one call. */
void reasons_put_table(const struct reasons *reasons, struct printout *printout);
