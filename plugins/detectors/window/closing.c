/* Moves time on, and emits each window that it passes. */
#include "window.h"

/* So that a long silence with a short window costs little, only so many empty windows are emitted:
 * in a row, and in all before the first limit becomes the last. A live run has no need of that,
 * unless its clock leaps. */
enum { MOST_IN_A_ROW = 100000, MOST_IN_ALL = 2000000, FEW_IN_A_ROW = 100 };

struct closing {
    struct window *window;
    int64_t time;
    uint32_t partial;
    uint64_t n_windows;
};

static void reset_series(struct window *window, struct series *series)
{
    aggregate_clear(&series->aggregate);
    series->is_doubtful = false;
    if (!window->keyed_by_stack)
        drop_example(window, series);
}

/* Counts windows in which a series had no events, and says whether it goes on. */
static bool age_series(struct series *series, void *context)
{
    const struct closing *closing = context;
    struct window *window = closing->window;
    uint64_t empty_windows = series->empty_windows + closing->n_windows;
    if (empty_windows > (function_is_total(&window->function) ? window->linger : 0)) {
        drop_example(window, series);
        return false;
    }
    series->empty_windows = empty_windows;
    if (!closing->partial)
        series->previous = 0;
    return true;
}

static bool close_series(struct series *series, void *context)
{
    const struct closing *closing = context;
    struct window *window = closing->window;
    if (series->aggregate.count > 0)
        series->empty_windows = 0;
    else if (!age_series(series, context))
        return false;
    results_emit(window, series, closing->time, closing->partial);
    reset_series(window, series);
    return true;
}

static void close_rest(const struct closing *closing)
{
    struct window *window = closing->window;
    if (window->rest.aggregate.count > 0)
        results_emit(window, &window->rest, closing->time, closing->partial);
    reset_series(window, &window->rest);
    window->rest.previous = 0;
}

static void move_end(struct window *window, int64_t from)
{
    if (window->length == PAV_WHOLE_RUN ||
        __builtin_add_overflow(from, window->length, &window->end))
        window->end = INT64_MAX;
    window->has_gap = window->has_gap && window->gap_end >= from;
}

static void close_window(struct window *window)
{
    struct closing closing = {window, window->end, window->has_gap ? PAV_PARTIAL_LOSS : 0, 1};
    table_filter(&window->table, close_series, &closing);
    close_rest(&closing);
    if (window->table.series->len == 0 && results_want_zero(window))
        results_emit(window, &(struct series){0}, closing.time, closing.partial);
    window->lost = 0;
    move_end(window, window->end);
}

/* Passes over the windows up to `time`, which are all empty. Returns how many. */
static uint64_t skip_windows(struct window *window, int64_t time)
{
    uint64_t gap = (uint64_t)time - (uint64_t)window->end;
    int64_t last_end = time - (int64_t)(gap % window->length);
    bool last_has_gap = window->has_gap && window->gap_end >= last_end - window->length;
    struct closing closing = {.window = window,
                              .partial = last_has_gap ? PAV_PARTIAL_LOSS : 0,
                              .n_windows = gap / window->length + 1};
    table_filter(&window->table, age_series, &closing);
    move_end(window, last_end);
    return closing.n_windows;
}

static void omit_windows(struct window *window, int64_t time)
{
    struct pav_instance *self = window->self;
    uint64_t *omitted = self->host->counter(self, "omitted-windows");
    if (*omitted == 0)
        pav_log(self, PAV_LOG_WARNING,
                "a gap in the input is over %" G_GUINT64_FORMAT " windows long, and the rest of it "
                "is passed over; a longer window may suit it better",
                window->empty_in_a_row);
    pav_count(omitted, skip_windows(window, time));
}

static bool has_emitted_enough(const struct window *window)
{
    return window->empty_in_a_row >=
           (window->empty_in_all < MOST_IN_ALL ? MOST_IN_A_ROW : FEW_IN_A_ROW);
}

void close_until(struct window *window, int64_t time)
{
    const struct pav_run *run = window->self->run;
    if (!window->started)
        move_end(window,
                 window_origin(window) - (window_origin(window) - run->origin) % window->length);
    window->started = true;
    window->now = MAX(window->now, time);
    if (run->flags & PAV_RUN_LIVE)
        window->empty_in_a_row = window->empty_in_all = 0;
    while (time >= window->end && window->end < INT64_MAX) {
        if (window->empty_in_a_row > 0 && !results_want_zero(window)) {
            skip_windows(window, time);
        } else if (has_emitted_enough(window)) {
            omit_windows(window, time);
        } else {
            close_window(window);
            window->empty_in_all += window->empty_in_a_row++ > 0;
        }
    }
}

void emit_interim(struct window *window, int64_t time)
{
    enum { KEYS_PER_INTERVAL = 10000 }; /* More than that are emitted less often. */
    const GPtrArray *all = window->table.series;
    if (!window->event || !window->event->interval || time < window->next_interim ||
        !(window->self->run->flags & PAV_RUN_LIVE))
        return;
    window->next_interim = time + window->event->interval * (1 + all->len / KEYS_PER_INTERVAL);
    pav_writer_set_flags(window->writer, PAV_BATCH_INTERIM);
    for (guint i = 0; i <= all->len; i++) {
        struct series *series = i < all->len ? all->pdata[i] : &window->rest;
        double previous = series->previous;
        if (series->aggregate.count > 0)
            results_emit(window, series, time, 0);
        series->previous = previous;
    }
    pav_writer_flush(window->writer);
    pav_writer_set_flags(window->writer, 0);
}

void close_last(struct window *window)
{
    bool is_whole = window->length == PAV_WHOLE_RUN;
    struct closing closing = {.window = window,
                              .time = window->started ? window->now : window_origin(window),
                              .partial = (is_whole ? 0 : PAV_PARTIAL_CUT) |
                                         (window->has_gap ? PAV_PARTIAL_LOSS : 0)};
    const GPtrArray *all = window->table.series;
    for (guint i = 0; i < all->len; i++)
        if (((struct series *)all->pdata[i])->aggregate.count > 0)
            results_emit(window, all->pdata[i], closing.time, closing.partial);
    close_rest(&closing);
    if (is_whole && all->len == 0 && !window->self->by && results_want_zero(window))
        results_emit(window, &(struct series){0}, closing.time, closing.partial);
}
