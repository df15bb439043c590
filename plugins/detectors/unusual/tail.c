/* Fits a generalised Pareto tail through the centre and the lowest of the peaks. With the right
 * shape, the peaks' `rarity` exceeds that of the lowest by 1 on average. */
#include "tail.h"

#include <math.h>

#define LEAST_PEAKS 8
#define LEAST_PEAKS_FOR_FIT 4
#define CHANCE 3e-7
/* A young series may be wrong this often in its life so far, or nothing would ever stand out. */
#define CHANCE_IN_YOUTH 0.003

#define LIGHTEST_SHAPE 0.01 /* All but exponential. */
#define SHAPE_STEP 0.1
#define N_SHAPES 20
/* A shape is taken if the mean excess is below this, which errs towards heavy tails. The first few
 * hundred values cannot show a shape, and get the benefit of the doubt. */
#define SAFE_EXCESS 0.55
#define DOUBT 150

struct tail {
    double shape;
    double gain;
};

/* Minus the logarithm of the chance of being this far beyond the centre. */
static double rarity(struct tail tail, double distance)
{
    return log1p(tail.gain * distance) / tail.shape;
}

/* The highest may be an incident, so the second stands in for it. */
static double mean_excess(struct tail tail, const double *peaks, uint32_t count, double centre)
{
    double lowest = rarity(tail, peaks[count - 1] - centre), sum = 0;
    for (uint32_t i = 0; i < count - 1; i++)
        sum += rarity(tail, peaks[i ? i : 1] - centre) - lowest;
    return sum / (count - 2);
}

double tail_reach(const struct ranking *peaks, double centre, double n_values, double n_above)
{
    if (peaks->count < LEAST_PEAKS)
        return INFINITY;
    const double *values = peaks->values;
    uint32_t count = peaks->count;
    while (count > 0 && values[count - 1] <= centre)
        count--;
    if (count < LEAST_PEAKS_FOR_FIT)
        return count ? centre + LEAST_PEAKS_FOR_FIT * (values[0] - centre) : centre;

    struct tail tail;
    double excess = 0, odds = fmax(n_above / count, 2);
    for (int i = 0; i <= N_SHAPES; i++) {
        tail.shape = LIGHTEST_SHAPE + i * SHAPE_STEP;
        tail.gain = (pow(odds, tail.shape) - 1) / (values[count - 1] - centre);
        excess = mean_excess(tail, values, count, centre);
        if (excess <= SAFE_EXCESS + DOUBT / n_values)
            break;
    }
    /* The second peak is passed by 2 in n_values. The step from there allows for the error of a
     * mean of so few. */
    double step = log(2 / fmax(CHANCE * n_values, CHANCE_IN_YOUTH));
    step = (count - 2) * expm1(step / (count - 2));
    return centre +
           expm1(tail.shape * (rarity(tail, values[1] - centre) + excess * step)) / tail.gain;
}
