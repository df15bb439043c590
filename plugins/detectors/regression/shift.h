/* Finds where a series of durations moved to a higher level, and stayed there. */
#pragma once

#include <glib.h>

struct shift_settings {
    double false_alarms; /* The chance of a shift in a series that has none. */
    double least_ratio;  /* Of the level after to the level before. */
    double usual_noise;  /* As a share of the level; it stands in for runs that are lacking. */
};

struct shift {
    guint first; /* The first value of the new level, */
    guint from;  /* of the old one, */
    guint to;    /* and of whatever follows the new one. */
    double before, after;
    double noise; /* As a share of the level. */
};

/* Appends to `shifts`, in order. */
void shift_find(const double *durations, guint count, const struct shift_settings *settings,
                GArray *shifts);
