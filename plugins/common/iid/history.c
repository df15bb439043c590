#include "common/iid/history.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define LEAST_BANDWIDTH 1e-6
#define LEAST_P 1e-8

enum { LANES = 4 };
typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t lane_bits __attribute__((vector_size(LANES * sizeof(int32_t))));

struct iid_history *iid_history_reserve(struct iid_history *history, uint32_t capacity,
                                        uint32_t room)
{
    size_t size = sizeof *history + (room + LANES) * sizeof(float);
    history = history ? g_realloc(history, size) : g_malloc0(size);
    history->capacity = capacity;
    memset(&history->values[history->count], 0, (room - history->count) * sizeof(float));
    /* Any value is far above these, so they add nothing to its upper tail. */
    for (uint32_t i = 0; i < LANES; i++)
        history->values[room + i] = -INFINITY;
    return history;
}

struct iid_history *iid_history_new(uint32_t capacity)
{
    return iid_history_reserve(NULL, capacity, capacity);
}

double iid_history_mean(const struct iid_history *history)
{
    double sum = 0;
    for (uint32_t i = 0; i < history->count; i++)
        sum += history->values[i];
    return sum / MAX(history->count, 1);
}

static void restart_sums(struct iid_history *history, double pivot)
{
    double sum = 0;
    double squares = 0;
    for (uint32_t i = 0; i < history->count; i++) {
        double distance = history->values[i] - pivot;
        sum += distance;
        squares += distance * distance;
    }
    history->pivot = pivot;
    history->sum = sum;
    history->squares = history->largest_squares = squares;
}

void iid_history_add(struct iid_history *history, float value)
{
    double entering = value - history->pivot;
    double leaving = history->values[history->next] - history->pivot;
    history->sum += entering - leaving;
    history->squares += entering * entering - leaving * leaving;
    history->largest_squares = MAX(history->largest_squares, history->squares);
    history->values[history->next++] = value;
    history->count += history->count < history->capacity;
    if (history->next == history->capacity) {
        history->next = 0;
        restart_sums(history, history->pivot + history->sum / history->count);
    }
}

/* ---- The p-value ----------------------------------------------------------------------------- */

/* Abramowitz and Stegun 7.1.26. libm's erf is closer to the truth, but further from ML.NET. */
static double error_function(double z)
{
    double t = 1 / (1 + 0.3275911 * fabs(z));
    double q = ((((1.061405429 * t - 1.453152027) * t + 1.421413741) * t - 0.284496736) * t +
                0.254829592) *
               t;
    double size = 1 - q * exp(-z * z);
    return z >= 0 ? size : -size;
}

static double standard_deviation(const struct iid_history *history)
{
    if (history->count == 1)
        return 1;
    double mean = iid_history_mean(history);
    double squares = 0;
    for (uint32_t i = 0; i < history->count; i++)
        squares += (history->values[i] - mean) * (history->values[i] - mean);
    return sqrt(squares / history->count);
}

static double fold_tail(double upper_tail, enum iid_side side)
{
    if (side == IID_TWO_SIDED)
        return MIN(upper_tail, 1 - upper_tail);
    return side == IID_POSITIVE ? upper_tail : 1 - upper_tail;
}

double iid_p_value(const struct iid_history *history, float value, enum iid_side side)
{
    if (history->count == 0)
        return 0.5;
    double bandwidth = fmax(M_SQRT2 * standard_deviation(history), LEAST_BANDWIDTH);
    double sum = 0;
    for (uint32_t i = 0; i < history->count; i++)
        sum += error_function(((double)value - history->values[i]) / bandwidth);
    double p = fold_tail(0.5 - sum / (2.0 * history->count), side);
    return CLAMP(p, LEAST_P, 1 - LEAST_P);
}

/* ---- The screen ------------------------------------------------------------------------------ */

/* Far more than the screen's approximations, and the drift that it allows, can move p. */
#define MARGIN 2e-5

/* The least p of a value `d` standard deviations above the mean, whatever the history.
 *
 * p is the mean of Q(d - u), where Q is the normal tail and u the standardised history. Q is convex
 * above 0 and at least 1/2 below, so it lies above the lesser of 1/2 and its tangent at d, and thus
 * above the parabola Q(d) + slope u - c u^2 whose top is 1/2. The mean of u is 0, and that of u^2
 * at most 1, which leaves Q(d) - c. */
static double least_p_at(double d)
{
    double tail = erfc(d / M_SQRT2) / 2;
    double slope = exp(-d * d / 2) / sqrt(2 * M_PI);
    return tail - slope * slope / (4 * (0.5 - tail));
}

struct iid_screen iid_screen_for(double alpha, enum iid_side side)
{
    enum { STEPS_PER_DEVIATION = 200, MOST_DEVIATIONS = 5 };
    struct iid_screen screen = {.side = side, .alpha = alpha, .safe_deviations = -1};
    /* p only grows towards the mean, so what is safe at d is safe nearer in. */
    for (int step = MOST_DEVIATIONS * STEPS_PER_DEVIATION; step > 0; step--) {
        double d = (double)step / STEPS_PER_DEVIATION;
        if (least_p_at(d) > alpha + MARGIN) {
            screen.safe_deviations = d;
            break;
        }
    }
    return screen;
}

/* Abramowitz and Stegun 7.1.28, which needs no exp. It is good to about 1e-6 in floats. */
static lanes upper_tails(lanes z)
{
    lane_bits sign = (lane_bits)z & INT32_MIN;
    lanes x = (lanes)((lane_bits)z ^ sign);
    lanes base = 0.0002765672F + x * 0.0000430638F;
    base = 0.0092705272F + x * (0.0001520143F + x * base);
    base = 1 + x * (0.0705230784F + x * (0.0422820123F + x * base));
    /* Letting the power overflow, rather than underflow, keeps clear of slow subnormals. */
    for (int i = 0; i < 4; i++)
        base *= base;
    lanes from_half = 0.5F - 0.5F / base;
    return 0.5F - (lanes)((lane_bits)from_half ^ sign);
}

static bool estimate_clears(const struct iid_screen *screen, const struct iid_history *history,
                            float value, double variance)
{
    /* Beyond this, the scale is too small for a float. */
    static const double largest_variance = 1e60;
    float scale = (float)(1 / sqrt(2 * variance));
    lanes sums = {0};
    for (uint32_t i = 0; i < history->count; i += LANES) {
        lanes values;
        memcpy(&values, &history->values[i], sizeof values);
        sums += upper_tails((value - values) * scale);
    }
    double p =
        fold_tail((double)(sums[0] + sums[1] + sums[2] + sums[3]) / history->count, screen->side);
    double rounding = (double)history->count * FLT_EPSILON;
    return variance < largest_variance && p > screen->alpha + MARGIN + rounding;
}

bool iid_screen_clears(const struct iid_screen *screen, struct iid_history *history, float value)
{
    /* The drift is below 1e-10 of the largest sum, and so below 1e-6 of a variance this large. */
    static const double least_trusted_share = 1e-4;
    if (history->count < history->capacity || history->count < 2)
        return false;
    double share = 1.0 / history->count;
    double spread = history->squares - history->sum * history->sum * share;
    if (spread < least_trusted_share * history->largest_squares) {
        restart_sums(history, iid_history_mean(history));
        spread = history->squares - history->sum * history->sum * share;
    }
    double variance = MAX(spread * share, LEAST_BANDWIDTH * LEAST_BANDWIDTH / 2);
    double deviation = value - history->pivot - history->sum * share;
    if (screen->side != IID_POSITIVE)
        deviation = screen->side == IID_NEGATIVE ? -deviation : fabs(deviation);
    double safe = screen->safe_deviations;
    /* Squares spare the root; with their signs kept, they compare as the numbers do. */
    if (safe > 0 && deviation * fabs(deviation) <= safe * safe * variance)
        return true;
    return estimate_clears(screen, history, value, variance);
}
