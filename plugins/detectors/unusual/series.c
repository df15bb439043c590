#include "series.h"

#include <glib.h>

#include "noise.h"

/* An incident is over after so many values with nothing unusual and no new record. */
#define CALM_VALUES 32

/* The level has changed when so many values, all but a few, lie beyond the slow averages before. */
#define VALUES_AT_NEW_LEVEL 64
#define SETBACK 4

struct shift {
    double low, high; /* Those averages, when it began. */
    int count;        /* Negative for one downwards. */
};

struct series {
    struct track *tracks[N_VIEWS]; /* Each is NULL until its view has a value. */
    struct noise_test noise;
    struct shift shift;
    uint64_t seen;
    uint32_t calm_to_come; /* 0 outside an incident. */
    double origin;         /* The calendar counts from it, to keep the digits that differ. */
    double previous;
    double resolution;
    int64_t first_judged[N_CYCLES]; /* The slot by which its view has learnt for a day. */
    struct calendar calendar;
};

struct series *series_new(void)
{
    struct series *series = g_new0(struct series, 1);
    series->tracks[VIEW_ALL] = g_new0(struct track, 1);
    return series;
}

void series_free(struct series *series)
{
    for (int view = 0; series && view < N_VIEWS; view++)
        g_free(series->tracks[view]);
    g_free(series);
}

uint64_t series_length(const struct series *series)
{
    return series->seen;
}

/* The first view goes on, so that a level that comes and goes is new only once. It judges until the
 * second has warmed up. */
static void begin_level(struct series *series)
{
    track_recentre(series->tracks[VIEW_ALL]);
    for (int view = VIEW_NEW_LEVEL; view < N_VIEWS; view++)
        g_clear_pointer(&series->tracks[view], g_free);
    series->tracks[VIEW_NEW_LEVEL] = g_new0(struct track, 1);
    series->calendar.has_begun = false;
    series->noise = (struct noise_test){.is_noise = series->noise.is_noise};
}

static void follow_level(struct series *series, double value)
{
    struct shift *shift = &series->shift;
    if (!shift->count && !track_slow_range(series->tracks[VIEW_ALL], &shift->low, &shift->high))
        return;
    int direction = (value > shift->high) - (value < shift->low);
    if (direction && direction * shift->count >= 0)
        shift->count += direction;
    else
        shift->count -= CLAMP(shift->count, -SETBACK, SETBACK);
    if (ABS(shift->count) < VALUES_AT_NEW_LEVEL)
        return;
    shift->count = 0;
    begin_level(series);
}

/* Keeps the verdict of the strongest breach. */
struct trial {
    struct standard standard;
    struct breach breach;
    struct verdict *verdict;
    bool is_record;
};

static void try_level(struct series *series, enum view view, double value, struct trial *trial)
{
    const struct breach *breach = &trial->breach;
    double strength = breach->strength;
    trial->is_record |= track_add(series->tracks[view], value, &trial->standard, &trial->breach);
    if (breach->strength > strength)
        *trial->verdict = (struct verdict){false,
                                           view,
                                           breach->span,
                                           breach->average,
                                           breach->low,
                                           breach->high,
                                           breach->average > breach->high};
}

static void try_cycle(struct series *series, enum cycle cycle, float offset, struct trial *trial)
{
    struct range usual = series->calendar.usual[cycle];
    enum view view = cycle == CYCLE_DAY ? VIEW_DAY : VIEW_WEEK;
    if (usual.low > usual.high)
        return;
    if (!series->tracks[view]) {
        series->tracks[view] = g_new0(struct track, 1);
        series->first_judged[cycle] = series->calendar.current + SLOTS_PER_DAY;
    }
    /* Where both would do, the plainer explanation is better. */
    struct breach breach = {0};
    track_add(series->tracks[view], offset - CLAMP(offset, usual.low, usual.high), &trial->standard,
              &breach);
    if (!breach.strength || trial->breach.strength ||
        series->calendar.current < series->first_judged[cycle])
        return;
    trial->breach = breach;
    *trial->verdict = (struct verdict){false,
                                       view,
                                       breach.span,
                                       series->origin + offset,
                                       series->origin + usual.low,
                                       series->origin + usual.high,
                                       breach.average > 0};
}

bool series_add(struct series *series, int64_t time, double value, double sensitivity,
                struct verdict *verdict)
{
    if (series->seen++ == 0)
        series->origin = series->previous = value;
    float offset = (float)(value - series->origin);
    calendar_add(&series->calendar, time, offset);
    noise_test_add(&series->noise, value, !series->calm_to_come);

    struct trial trial = {{sensitivity, series->resolution, series->noise.is_noise},
                          .verdict = verdict};
    try_level(series, VIEW_ALL, value, &trial);
    const struct track *new_level = series->tracks[VIEW_NEW_LEVEL];
    if (new_level && new_level->seen >= TRACK_WARM_UP)
        trial = (struct trial){trial.standard, .verdict = verdict};
    if (new_level)
        try_level(series, VIEW_NEW_LEVEL, value, &trial);
    trial.standard.is_residual = true;
    trial.standard.spread = series->tracks[VIEW_ALL]->level.spread;
    try_cycle(series, CYCLE_DAY, offset, &trial);
    try_cycle(series, CYCLE_WEEK, offset, &trial);

    follow_level(series, value);
    double step = fabs(value - series->previous);
    if (step > 0 && (series->resolution == 0 || step < series->resolution))
        series->resolution = step;
    series->previous = value;

    bool is_unusual = trial.breach.strength > 0;
    verdict->begins_incident = is_unusual && !series->calm_to_come;
    if (is_unusual || (trial.is_record && series->calm_to_come))
        series->calm_to_come = CALM_VALUES;
    else if (series->calm_to_come)
        series->calm_to_come--;
    return is_unusual;
}
