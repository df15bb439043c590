#include "online.h"

/* A shift is reported once it has shown in so many windows running, and can be reported again
 * after as many without it. */
#define CONFIRMATIONS 3
/* Windows that are measured in events are this part of the baseline, which grows up to a limit. */
#define WINDOWS_PER_BASELINE 4
#define MAX_BASELINE_EVENTS 2000000
/* How much longer a window may become for want of references. */
#define MAX_STRETCH 64

struct online {
    struct online_settings settings;
    struct question question;
    shift_handler handler;
    void *context;

    struct census *window;
    struct census baseline;
    struct census quiet;   /* The last window, which joins the baseline if the next is quiet too. */
    struct census shifted; /* The windows of the streak, less the first, which may be mixed. */
    struct tree timings;   /* The whole run. */

    int64_t window_start;
    unsigned stretch;
    uint64_t closed;
    uint64_t suspect; /* The identity of the relation that led in the last `streak` windows. */
    unsigned streak;
    unsigned calm; /* Windows running without a shift. */
    GHashTable *reported;
};

struct online *online_new(const struct online_settings *settings, const struct question *question,
                          struct census *window, shift_handler handler, void *context)
{
    struct online *online = g_new(struct online, 1);
    *online = (struct online){*settings, *question, handler, context, window, .stretch = 1};
    census_init(&online->baseline);
    census_init(&online->quiet);
    census_init(&online->shifted);
    tree_init(&online->timings);
    online->question.runs[GOOD] = &online->baseline;
    online->question.timings = &online->timings;
    online->reported = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return online;
}

void online_free(struct online *online)
{
    if (!online)
        return;
    census_clear(&online->baseline);
    census_clear(&online->quiet);
    census_clear(&online->shifted);
    tree_clear(&online->timings);
    g_hash_table_unref(online->reported);
    g_free(online);
}

static struct diagnosis *compare_with_baseline(struct online *online, const struct census *census)
{
    online->question.runs[BAD] = census;
    return diagnose(&online->question);
}

static void report_streak(struct online *online)
{
    if (g_hash_table_contains(online->reported, &online->suspect))
        return;
    g_autoptr(Diagnosis) diagnosis = compare_with_baseline(online, &online->shifted);
    if (diagnosis->verdict != VERDICT_ROOT_CAUSE)
        return;
    g_hash_table_add(online->reported, g_memdup2(&online->suspect, sizeof online->suspect));
    online->handler(online->context, &online->question, diagnosis);
}

static bool has_cause(const struct diagnosis *diagnosis, uint64_t identity)
{
    for (guint i = 0; i < diagnosis->causes->len; i++) {
        const struct relation *relation = cause_relation(diagnosis->causes->pdata[i]);
        if (relation_identity(&diagnosis->comparison, relation) == identity)
            return true;
    }
    return false;
}

static void take_shifted_window(struct online *online, const struct diagnosis *diagnosis)
{
    online->calm = 0;
    census_reset(&online->quiet);
    uint64_t leader =
        relation_identity(&diagnosis->comparison, cause_relation(diagnosis->causes->pdata[0]));
    bool is_news = online->streak >= CONFIRMATIONS && leader != online->suspect;
    if (online->streak == 0 || is_news || !has_cause(diagnosis, online->suspect)) {
        online->suspect = leader;
        online->streak = 1;
        census_reset(&online->shifted);
    } else if (online->streak < CONFIRMATIONS) {
        census_add(&online->shifted, online->window);
        if (++online->streak == CONFIRMATIONS)
            report_streak(online);
    }
}

static void take_quiet_window(struct online *online)
{
    online->streak = 0;
    if (++online->calm >= CONFIRMATIONS)
        g_hash_table_remove_all(online->reported);
    if (online->settings.duration > 0 || online->baseline.events >= MAX_BASELINE_EVENTS ||
        g_hash_table_size(online->reported) > 0)
        return;
    census_add(&online->baseline, &online->quiet);
    census_reset(&online->quiet);
    census_add(&online->quiet, online->window);
}

/* False if the window has to stay open. */
static bool judge_window(struct online *online)
{
    g_autoptr(Diagnosis) diagnosis = compare_with_baseline(online, online->window);
    bool lacks_references = diagnosis->verdict == VERDICT_TOO_FEW;
    if (lacks_references && online->stretch < MAX_STRETCH &&
        online->window->events < online->baseline.events) {
        online->stretch *= 2;
        return false;
    }
    if (diagnosis->verdict == VERDICT_ROOT_CAUSE)
        take_shifted_window(online, diagnosis);
    else
        take_quiet_window(online);
    return true;
}

static bool window_is_complete(const struct online *online, int64_t time)
{
    if (online->settings.duration > 0)
        return (time - online->window_start) / online->stretch >= online->settings.duration;
    uint64_t size =
        MAX(online->settings.min_events, online->baseline.events / WINDOWS_PER_BASELINE);
    return online->window->events >= size * online->stretch;
}

void online_advance(struct online *online, int64_t time)
{
    if (online->window->events == 0)
        online->window_start = time;
    if (!window_is_complete(online, time))
        return;

    /* The first window is thrown away: a cold cache is a real change, and one that nobody minds. */
    if (online->closed > online->settings.learn) {
        if (!judge_window(online))
            return;
    } else if (online->closed > 0) {
        census_add(&online->baseline, online->window);
    }
    tree_merge(&online->timings, &online->window->tree, NULL);
    census_reset(online->window);
    online->window_start = time;
    online->stretch = 1;
    online->closed++;
}

void online_finish(struct online *online)
{
    if (online->streak == 0 || online->streak >= CONFIRMATIONS)
        return;
    g_autoptr(Diagnosis) rest = compare_with_baseline(online, online->window);
    bool goes_on = has_cause(rest, online->suspect);
    if (goes_on)
        census_add(&online->shifted, online->window);
    if (goes_on || online->streak > 1)
        report_streak(online);
}

uint64_t online_compared(const struct online *online)
{
    return online->closed - MIN(online->closed, online->settings.learn + 1);
}
