/* Random choices for generated tests. They repeat from run to run; TRIALS=N makes N times as many.
 */
#pragma once

#include "../e2e/core.h"

static inline GRand *dice(void)
{
    static GRand *random;
    return random ? random : (random = g_rand_new_with_seed(1));
}

static inline int below(int end)
{
    return g_rand_int_range(dice(), 0, end);
}

static inline const char *pick_from(const char *const *choices)
{
    return choices[below((int)g_strv_length((char **)choices))];
}
#define pick(...) pick_from(ARGS(__VA_ARGS__))

static inline int trials(int usual)
{
    const char *factor = g_getenv("TRIALS");
    return usual * (factor ? (int)g_ascii_strtoll(factor, NULL, 10) : 1);
}
