/* The samples of a profile in bounded memory. When there are too many, those of one thread and one
 * stack that lie close in time are added up: totals stay exact, and slices become less sharp. */
#pragma once

#include "places.h"

/* Its weight is spread evenly from `start` to `end`, which are microseconds from the origin. */
struct sample {
    int64_t start;
    int64_t end;
    uint64_t weight; /* Microseconds or events. */
    uint32_t node;
    uint32_t place; /* One that ends in that node, or NO_PLACE. */
    uint16_t thread;
    uint16_t measure; /* PROFILE_ON_CPU, PROFILE_OFF_CPU, or a further number for each event. */
};

struct samples {
    GArray *all;
    size_t limit;
    int64_t latest;
    int64_t resolution; /* Microseconds; 0 until samples have been added up. */
};

struct samples samples_new(size_t limit);
void samples_clear(struct samples *samples);
void samples_add(struct samples *samples, struct sample sample);
/* Appends the members `nodes`, `places` and `samples` to an open JSON object. page/recording.js
 * reads them.
 */
void samples_put(struct samples *samples, const struct stacks *stacks, const struct places *places,
                 GString *data);
