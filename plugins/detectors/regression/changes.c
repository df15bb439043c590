#include "changes.h"

#include <math.h>

/* Noise can put the start of one slowdown a run or two apart in a step and in its parent. */
enum { SAME_ONSET = 2, STEADY_RUNS = 3 };
/* The share of a step's slowdown for which its descendants' own changes explain it, and the share
 * for which one child does, although that child is too noisy to be found by itself. */
static const double EXPLAINED = 0.5, EXPLAINED_BY_ONE = 0.75;

struct search {
    const struct history *history;
    struct shift_settings settings;
    double least_time;
    GArray *changes;
};

static guint first_run(const struct step *step)
{
    return step_run(step, 0);
}

/* The run after its last. */
static guint end_run(const struct step *step)
{
    return step_run(step, step->runs->len - 1) + 1;
}

static bool is_unbroken(const struct step *step)
{
    return step->runs->len == end_run(step) - first_run(step);
}

/* A step that comes and goes is no news, nor one that came or went with its parent. */
static void find_comings_and_goings(struct search *search, const struct step *step)
{
    const struct step *parent = step->parent;
    guint n_runs = search->history->runs->len, first = first_run(step), end = end_run(step);
    double mean = step_mean(step, first, end);
    struct change change = {.step = step};
    if (end == n_runs && first > 0 && !(parent && first_run(parent) == first))
        change = (struct change){CHANGE_APPEARED, step, first, .after = mean};
    else if (end < n_runs && (first == 0 || end - first >= STEADY_RUNS) &&
             !(parent && end_run(parent) == end))
        change = (struct change){CHANGE_VANISHED, step, end, .before = mean};
    if (change.run > 0 && is_unbroken(step))
        g_array_append_val(search->changes, change);
}

/* How much of a slowdown the changes from `first` on, which are its descendants', account for. */
static double explained_time(const struct search *search, guint first, guint run)
{
    double sum = 0;
    for (guint i = first; i < search->changes->len; i++) {
        const struct change *change = &g_array_index(search->changes, struct change, i);
        if (change->run + SAME_ONSET >= run && change->run <= run + SAME_ONSET)
            sum += MAX(change->after - change->before, 0);
    }
    return sum;
}

static void blame_deepest(struct change *change, guint from, guint to)
{
    const GPtrArray *children = change->step->children;
    struct change best = {0};
    for (guint i = 0; i < children->len; i++) {
        struct change child = {CHANGE_SLOWER,
                               children->pdata[i],
                               change->run,
                               step_mean(children->pdata[i], from, change->run),
                               step_mean(children->pdata[i], change->run, to),
                               .noise = NAN};
        if (child.before > 0 && child.after - child.before > best.after - best.before)
            best = child;
    }
    if (best.step &&
        best.after - best.before >= EXPLAINED_BY_ONE * (change->after - change->before)) {
        *change = best;
        blame_deepest(change, from, to);
    }
}

static void search_step(struct search *search, const struct step *step)
{
    guint first_below = search->changes->len;
    for (guint i = 0; i < step->children->len; i++)
        search_step(search, step->children->pdata[i]);

    g_autoptr(GArray) shifts = g_array_new(FALSE, FALSE, sizeof(struct shift));
    shift_find((const double *)step->durations->data, step->runs->len, &search->settings, shifts);
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(struct change));
    for (guint i = 0; i < shifts->len; i++) {
        const struct shift *shift = &g_array_index(shifts, struct shift, i);
        struct change change = {CHANGE_SLOWER, step,         step_run(step, shift->first),
                                shift->before, shift->after, shift->noise};
        double extra = shift->after - shift->before;
        if (extra < search->least_time ||
            explained_time(search, first_below, change.run) >= EXPLAINED * extra)
            continue;
        blame_deepest(&change, step_run(step, shift->from), step_run(step, shift->to - 1) + 1);
        g_array_append_val(own, change);
    }
    g_array_append_vals(search->changes, own->data, own->len);
    find_comings_and_goings(search, step);
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first, *b = second;
    double difference = (b->after - b->before) - (a->after - a->before);
    return (difference > 0) - (difference < 0);
}

GArray *changes_find(const struct history *history, struct shift_settings settings,
                     double least_time)
{
    struct search search = {history, settings, least_time,
                            g_array_new(FALSE, FALSE, sizeof(struct change))};
    search.settings.false_alarms /= MAX(history->steps->len, 1);
    for (guint i = 0; i < history->steps->len; i++)
        if (!((const struct step *)history->steps->pdata[i])->parent)
            search_step(&search, history->steps->pdata[i]);
    g_array_sort(search.changes, compare_changes);
    return search.changes;
}
