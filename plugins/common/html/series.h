/* Values over time in bounded memory. When it is full, only the lowest and the highest value in
 * each stretch of time stay, so that peaks survive. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

struct series {
    GArray *points;     /* struct pav_point */
    int64_t resolution; /* The length of a stretch; 0 while every point is there. */
};

struct series series_new(void);
void series_clear(struct series *series);
/* `time` counts from the origin. A NaN marks a gap. */
void series_add(struct series *series, int64_t time, double value);
/* Appends the members `x`, in seconds, and `y` to an open JSON object. */
void series_put(struct series *series, GString *data);
