/* The centre of a series and its spread, which no single value moves far. */
#pragma once

#include <math.h>
#include <stdint.h>

struct level {
    double centre;
    double spread; /* About the mean distance from the centre. */
};

/* The weight of value number `seen` in a mean that remembers about so many. */
static inline double share_of_newest(uint64_t seen, uint32_t memory)
{
    return 1.0 / (double)(seen < memory ? seen : memory);
}

/* Returns how far out the value was, from -1 to 1. `seen` includes it. */
static inline double level_add(struct level *level, double value, uint64_t seen, uint32_t memory)
{
    enum { SPREAD_MEMORY = 256, HALF_SCORE_AT = 2, WIDEST_STEP = 4 };
    if (seen == 1)
        level->centre = value;
    double error = value - level->centre, distance = fabs(error), spread = level->spread;
    double score = distance > 0 ? error / (distance + HALF_SCORE_AT * spread) : 0;
    if (spread > 0) {
        error = score * (HALF_SCORE_AT + 1) * spread;
        distance = distance < WIDEST_STEP * spread ? distance : WIDEST_STEP * spread;
    }
    level->centre += error * share_of_newest(seen, memory);
    level->spread += (distance - spread) *
                     share_of_newest(seen, memory > SPREAD_MEMORY ? memory : SPREAD_MEMORY);
    return score;
}
