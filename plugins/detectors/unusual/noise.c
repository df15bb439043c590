/* A Box-Pierce test, on bounded scores so that it holds for any tail. */
#include "noise.h"

#include <string.h>

#define DRIFT_MEMORY 32
#define BIAS_MEMORY 64
#define FIRST_COUNTED 16
#define CHI_SQUARE_LIMIT 30 /* Passed by chance 2 times in 10,000. */
#define HARMLESS_CORRELATION 0.1

void noise_test_add(struct noise_test *test, double value, bool counts)
{
    uint64_t seen = ++test->seen;
    double score = level_add(&test->drift, value, seen, DRIFT_MEMORY);
    test->bias += (score - test->bias) * share_of_newest(seen, BIAS_MEMORY);
    score -= test->bias;
    if (counts && seen > FIRST_COUNTED) {
        double sum = 0;
        for (int lag = 0; lag < NOISE_LAGS; lag++) {
            test->products[lag] += score * test->latest[lag];
            sum += test->products[lag] * test->products[lag];
        }
        test->squares += score * score;
        double limit = CHI_SQUARE_LIMIT / (double)++test->n_counted +
                       HARMLESS_CORRELATION * HARMLESS_CORRELATION;
        test->is_noise = sum < limit * test->squares * test->squares;
    }
    memmove(test->latest + 1, test->latest, sizeof test->latest - sizeof *test->latest);
    test->latest[0] = (float)score;
}
