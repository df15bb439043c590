#include "track.h"

#include <glib.h>

#include "tail.h"

static const uint32_t spans[N_SPANS] = {1, 5, 20};

#define CENTRE_MEMORY 1024
#define GENERATION 16384 /* Values. A peak is remembered for one to two of these. */
#define LEAST_PEAKS 4

/* As shares of the band's width. What has happened once may be an incident, and so is no excuse for
 * more of the kind: there is a limit beyond the second peak, too. */
#define MARGIN_BEYOND_FIRST 0.04
#define MARGIN_BEYOND_SECOND 0.15
#define MARGIN_OF_YOUTH 15 /* Divided by the values seen. */
#define MARGIN_OF_LEVEL 0.25
/* Beyond this many values the margins grow, as so do the chances of a record. */
#define MATURITY 8192
#define AVERAGE_MARGIN_FACTOR 1.5
#define RESIDUAL_MARGIN_FACTOR 2
#define RESIDUAL_SLACK 0.5 /* In spreads: the calendar has seen few values in each slot. */

/* In noise, an average counts only while a run is just becoming this unlikely: 1 in 9 million. */
#define SURPRISING 16
/* However rare a value beyond the centre is, two or three in a row are no run. */
#define LEAST_CHANCE 0.02
#define LEAST_RESIDUAL_CHANCE 0.2

static double seen_from(enum side side, double value)
{
    return side == HIGH ? value : -value;
}

static double centre_of(const struct track *track, enum side side, const struct standard *standard)
{
    return standard->is_residual ? 0 : seen_from(side, track->level.centre);
}

static void extend_run(struct track *track, enum side side, double value,
                       const struct standard *standard)
{
    struct run *run = &track->runs[side];
    if (seen_from(side, value) <= centre_of(track, side, standard)) {
        run->surprise = 0;
        return;
    }
    if (run->surprise == 0) {
        double chance = (double)(run->n_beyond + 1) / (double)(track->seen + 1);
        run->step =
            -logf((float)MAX(chance, standard->is_residual ? LEAST_RESIDUAL_CHANCE : LEAST_CHANCE));
    }
    run->n_beyond++;
    run->surprise += run->step;
}

/* ---- Limits ---------------------------------------------------------------------------------- */

static double limit_by_margin(const struct track *track, int span, enum side side,
                              const struct standard *standard)
{
    const struct peaks *both = track->channels[span].peaks;
    const double *peaks = both[side].highest.values;
    double factor = (span ? AVERAGE_MARGIN_FACTOR : 1) *
                    (standard->is_residual ? RESIDUAL_MARGIN_FACTOR : 1) / standard->sensitivity;
    factor *= CLAMP((double)track->seen / MATURITY, 1, 2.0 * GENERATION / MATURITY);
    double youth = MARGIN_OF_YOUTH / (double)track->seen;
    double width = MAX(both[HIGH].highest.values[1] + both[LOW].highest.values[1], 0);
    double height = MAX(peaks[0] - centre_of(track, side, standard), width / 2);
    return MIN(peaks[0] + height * (MARGIN_BEYOND_FIRST * factor + youth),
               peaks[1] + width * (MARGIN_BEYOND_SECOND * factor + youth));
}

static double limit_by_tail(const struct track *track, enum side side,
                            const struct standard *standard)
{
    const struct ranking *peaks = &track->channels[0].peaks[side].highest;
    double n_values = (double)MIN(track->seen, (uint64_t)2 * GENERATION);
    double n_beyond = (double)track->runs[side].n_beyond * n_values / (double)track->seen;
    double reach = tail_reach(peaks, centre_of(track, side, standard), n_values, n_beyond);
    return peaks->values[1] + (reach - peaks->values[1]) / standard->sensitivity;
}

static bool knows_band(const struct track *track, const struct channel *channel)
{
    return track->seen > TRACK_WARM_UP && channel->peaks[HIGH].highest.count >= LEAST_PEAKS &&
           channel->peaks[LOW].highest.count >= LEAST_PEAKS;
}

/* Noise sets records all the time, so there a margin is not enough. */
static bool is_excused_as_noise(const struct track *track, int span, enum side side,
                                const struct standard *standard)
{
    double surprise = track->runs[side].surprise;
    return standard->is_noise &&
           (span == 0 ? standard->is_residual : surprise < SURPRISING || surprise > 2 * SURPRISING);
}

static double limit_of(const struct track *track, int span, enum side side,
                       const struct standard *standard)
{
    double limit = limit_by_margin(track, span, side, standard);
    if (standard->is_noise && span == 0)
        limit = fmax(limit, limit_by_tail(track, side, standard));
    return limit + standard->resolution / spans[span] +
           (standard->is_residual ? RESIDUAL_SLACK * standard->spread / standard->sensitivity : 0);
}

static void judge(const struct track *track, int span, enum side side,
                  const struct standard *standard, struct breach *breach)
{
    if (is_excused_as_noise(track, span, side, standard))
        return;
    double average = track->channels[span].average, value = seen_from(side, average);
    double limit = limit_of(track, span, side, standard), centre = centre_of(track, side, standard);
    double strength = limit > centre ? (value - centre) / (limit - centre) : INFINITY;
    if (value > limit && strength > breach->strength)
        *breach =
            (struct breach){strength, spans[span], average, -limit_of(track, span, LOW, standard),
                            limit_of(track, span, HIGH, standard)};
}

/* ---- Learning -------------------------------------------------------------------------------- */

/* An average takes its time to forget a peak. A young series cannot afford to merge many values. */
static uint32_t gap_between_peaks(const struct track *track, int span)
{
    enum { GAP = 24, SPANS_TO_FORGET = 4, VALUES_PER_STEP = 128 };
    return SPANS_TO_FORGET * (spans[span] - 1) + (uint32_t)MIN(track->seen / VALUES_PER_STEP, GAP);
}

bool track_add(struct track *track, double value, const struct standard *standard,
               struct breach *breach)
{
    bool is_record = false;
    track->seen++;
    extend_run(track, HIGH, value, standard);
    extend_run(track, LOW, value, standard);
    for (int span = 0; span < N_SPANS; span++) {
        struct channel *channel = &track->channels[span];
        channel->average = span ? channel->average + (value - channel->average) *
                                                         share_of_newest(track->seen, spans[span])
                                : value;
        for (enum side side = HIGH; side < N_SIDES; side++) {
            struct peaks *peaks = &channel->peaks[side];
            double own = seen_from(side, channel->average);
            if (own > peaks->highest.values[1] && knows_band(track, channel)) {
                is_record |= own > peaks->highest.values[0];
                judge(track, span, side, standard, breach);
            }
            if (track->seen >= spans[span])
                peaks_add(peaks, own, gap_between_peaks(track, span));
            if (track->seen % GENERATION == 0)
                peaks_age(peaks);
        }
    }
    if (!standard->is_residual)
        level_add(&track->level, value, track->seen, CENTRE_MEMORY);
    return is_record;
}

bool track_slow_range(const struct track *track, double *low, double *high)
{
    const struct peaks *peaks = track->channels[N_SPANS - 1].peaks;
    double margin =
        (peaks[HIGH].highest.values[0] + peaks[LOW].highest.values[0]) * MARGIN_OF_LEVEL;
    *low = -peaks[LOW].highest.values[0] - margin;
    *high = peaks[HIGH].highest.values[0] + margin;
    return peaks[LOW].highest.count && peaks[HIGH].highest.count;
}

void track_recentre(struct track *track)
{
    struct channel *slowest = &track->channels[N_SPANS - 1];
    track->level.centre = slowest->average;
    peaks_close(&slowest->peaks[HIGH]);
    peaks_close(&slowest->peaks[LOW]);
}
