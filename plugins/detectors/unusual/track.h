/* One view of a series: its values, and their averages over a few and over many, each with the band
 * in which it has stayed. */
#pragma once

#include <stdbool.h>

#include "level.h"
#include "peaks.h"

#define TRACK_WARM_UP 100
#define N_SPANS 3

/* The low side sees every value negated, so that both look upwards. */
enum side { HIGH, LOW, N_SIDES };

struct channel {
    double average;
    struct peaks peaks[N_SIDES];
};

/* Values in a row on one side of the centre. */
struct run {
    uint64_t n_beyond; /* In all. */
    double step;
    double surprise; /* Minus the logarithm of its chance in noise. */
};

/* Starts out zeroed. */
struct track {
    uint64_t seen;
    struct level level;
    struct run runs[N_SIDES];
    struct channel channels[N_SPANS];
};

/* What a judgement depends on, besides the track. */
struct standard {
    double sensitivity;
    double resolution; /* The least step that the series has made. */
    bool is_noise;
    /* The track holds distances from what the calendar expects, in a series of this spread. */
    bool is_residual;
    double spread;
};

/* An average outside its band. */
struct breach {
    double strength; /* How far out, as a multiple of the band's edge; 0 if there is none. */
    uint32_t span;   /* The values that are averaged. */
    double average;
    double low, high; /* The band. An edge that is not known is infinite. */
};

/* Judges the value, and then learns from it. Returns whether any average is a new record. */
bool track_add(struct track *track, double value, const struct standard *standard,
               struct breach *breach);
/* The range of its longest average, and a margin. False if that is not known yet. */
bool track_slow_range(const struct track *track, double *low, double *high);
/* Takes the longest average for the centre, and into its range. */
void track_recentre(struct track *track);
