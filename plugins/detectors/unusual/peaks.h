/* The highest peaks that a series has had of late. Values that lie close together in time make one
 * peak, so that one burst counts once. */
#pragma once

#include <stdint.h>

#define MAX_PEAKS 16

struct ranking {
    double values[MAX_PEAKS]; /* Highest first. */
    uint32_t count;
};

struct peaks {
    double rising;          /* The highest value of the peak that is not over yet. */
    uint32_t length;        /* The values in that peak, */
    uint32_t waited;        /* and those since its highest. */
    struct ranking highest; /* Of this generation and the one before. */
    struct ranking recent;  /* Of this generation. */
};

void peaks_close(struct peaks *peaks);

/* A peak is over once `gap` values have not passed it, or when it has lasted a few times that. */
static inline void peaks_add(struct peaks *peaks, double value, uint32_t gap)
{
    enum { LONGEST_PEAK_IN_GAPS = 4 };
    if (peaks->length++ == 0 || value > peaks->rising) {
        peaks->rising = value;
        peaks->waited = 0;
    }
    if (++peaks->waited > gap || peaks->length > LONGEST_PEAK_IN_GAPS * gap)
        peaks_close(peaks);
}

/* Starts a generation, and forgets the one before the last. */
void peaks_age(struct peaks *peaks);
