/* The tables that the detector publishes. */
#pragma once

#include "changes.h"

/* A span of the only run. */
struct bar {
    const struct step *step;
    int64_t start;
    int64_t duration;
    const char *extras;
    int64_t number, parent; /* Both 0 if the source does not number its spans. */
    int32_t pid;            /* 0 if unknown. */
    int32_t exit_status;
};

/* `bars` are in order of time. Only the `most` longest are shown. */
void pictures_waterfall(struct pav_instance *self, const GArray *bars, guint most);
/* The steps that changed, and the longest others, over the runs. */
void pictures_trends(struct pav_instance *self, const struct history *history,
                     const GArray *changes);
