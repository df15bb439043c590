/* The last values of a series, and how likely a new one is in their light: the tail of a Gaussian
 * kernel estimate, as ML.NET's IID detectors compute it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum iid_side { IID_POSITIVE, IID_NEGATIVE, IID_TWO_SIDED };

struct iid_history {
    uint32_t capacity;
    uint32_t count;
    uint32_t next; /* The place of the next value, and so of the oldest once it is full. */

    /* Running sums of the distances from `pivot`, for the screen only: they drift. */
    double pivot;
    double sum;
    double squares;
    double largest_squares; /* Since they were last computed afresh; it bounds the drift. */

    float values[];
};

/* Free it with g_free. */
struct iid_history *iid_history_new(uint32_t capacity);
/* Makes a history, or enlarges one that is not full, with memory for only `room` values so far. */
struct iid_history *iid_history_reserve(struct iid_history *history, uint32_t capacity,
                                        uint32_t room);
/* The value has to be finite, here and below. */
void iid_history_add(struct iid_history *history, float value);
/* 0 if it is empty. */
double iid_history_mean(const struct iid_history *history);
double iid_p_value(const struct iid_history *history, float value, enum iid_side side);

/* Proves of most values, far more cheaply than by computing it, that p is above `alpha`. */
struct iid_screen {
    enum iid_side side;
    double alpha;
    double safe_deviations; /* Standard deviations from the mean; negative if none is safe. */
};

struct iid_screen iid_screen_for(double alpha, enum iid_side side);
/* True only if iid_p_value would be above alpha. */
bool iid_screen_clears(const struct iid_screen *screen, struct iid_history *history, float value);
