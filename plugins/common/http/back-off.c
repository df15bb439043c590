#include "common/http/back-off.h"

#include <glib.h>

#define FIRST_PAUSE (100 * PAV_MILLISECOND)
#define LONGEST_PAUSE (10 * PAV_SECOND)
#define LONGEST_RETRY_AFTER (300 * PAV_SECOND)
#define REPAIR_PAUSE (60 * PAV_SECOND)
#define WARNING_INTERVAL (60 * PAV_SECOND)

void back_off_grow(struct back_off *back_off, int64_t retry_after)
{
    /* Tries that fail together count once. Jitter keeps a fleet from returning all at once. */
    if (pav_now() >= back_off->resume_at)
        back_off->pause = CLAMP(2 * back_off->pause, FIRST_PAUSE, LONGEST_PAUSE);
    int64_t pause = MIN(retry_after, LONGEST_RETRY_AFTER) +
                    (int64_t)((double)back_off->pause * g_random_double_range(0.5, 1));
    back_off->resume_at = MAX(back_off->resume_at, pav_now() + pause);
}

void back_off_await_repair(struct back_off *back_off)
{
    back_off->pause = MAX(back_off->pause, FIRST_PAUSE);
    back_off->resume_at = pav_now() + REPAIR_PAUSE;
}

bool is_time_to_warn(int64_t *last)
{
    if (*last != 0 && pav_now() - *last < WARNING_INTERVAL)
        return false;
    *last = pav_now();
    return true;
}
