#include "pair.h"

#include <math.h>
#include <pavcore/helpers.h>

/* How many events are remembered for references that come later, and the other way round. */
#define HISTORY (1 << 20)

enum { INPUT_EVENT, INPUT_REFERENCE };
enum { COLUMN_TID = 1, COLUMN_DURATION };

struct occurrence {
    int64_t time;
    uint64_t tid; /* 0 if it is unknown, or does not matter. */
};

struct interval {
    double start;
    double end;
    uint64_t tid;
};

struct pair {
    struct census *census;
    uint32_t reference; /* Contexts. */
    uint32_t event;
    bool same_thread;
    const char *stamp; /* The end of a reference that its time marks, if the user has said so. */
    bool nests;
    GSequence *waiting; /* The intervals that later events may fall in, by their end. */
    bool open;          /* A reference has come, and nothing has been lost since. */
    uint64_t following; /* The events since then. */
    int64_t last_loss;
    int64_t now;
    uint64_t *omitted;
    uint64_t n_events;
    struct occurrence history[HISTORY];
};

static uint32_t add_context(struct routines *routines, struct tree *tree, uint32_t parent,
                            const char *name)
{
    uint32_t number = routines_add(routines, name);
    routines_at(routines, number)->built[BAD] = routines_at(routines, number)->probed[BAD] = true;
    return tree_add(tree, parent, number);
}

static int32_t subscribe(struct pav_instance *self, const char *reference)
{
    if (!self->subject)
        return pav_fail_option(self, "reference",
                               "there is nothing to count for each %s; name it as `event`",
                               reference);
    if (!reference)
        return pav_fail(self, "there is nothing to relate %s to; name an event as `reference`",
                        self->subject);
    if (strcmp(self->subject, reference) == 0)
        return pav_fail_option(self, "reference", "%s cannot be related to itself", reference);

    self->host->subscribe(self, NULL, PAV_INPUT_ORDERED);
    self->host->want(self, INPUT_EVENT, NULL, PAV_ROLE_TID, 0);
    self->host->subscribe(self, reference, PAV_INPUT_ORDERED);
    self->host->want(self, INPUT_REFERENCE, NULL, PAV_ROLE_TID, 0);
    self->host->want(self, INPUT_REFERENCE, "duration", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    const char *tests = pav_option_text(self, "reference-where");
    return tests ? self->host->require_where(self, INPUT_REFERENCE, tests) : PAV_OK;
}

struct pair *pair_new(struct pav_instance *self, struct routines *routines, struct census *census)
{
    const char *reference = pav_option_text(self, "reference");
    if (subscribe(self, reference) != PAV_OK)
        return NULL;
    struct pair *pair = g_new0(struct pair, 1);
    pair->census = census;
    pair->reference = add_context(routines, &census->tree, CONTEXT_ROOT, reference);
    pair->event = add_context(routines, &census->tree, pair->reference, self->subject);
    pair->same_thread = pav_option_bool(self, "same-thread");
    pair->last_loss = INT64_MIN;
    pair->omitted = self->host->counter(self, "omitted-references");
    pair->waiting = g_sequence_new(g_free);
    pair->stamp = pav_option_text(self, "reference-stamp");
    return pair;
}

void pair_free(struct pair *pair)
{
    if (!pair)
        return;
    g_sequence_free(pair->waiting);
    g_free(pair);
}

uint32_t pair_event(const struct pair *pair)
{
    return tree_at(&pair->census->tree, pair->event)->routine;
}

bool pair_nests(const struct pair *pair)
{
    return pair->nests;
}

static void count_reference(struct pair *pair, uint64_t events)
{
    pair->census->events++;
    tree_at(&pair->census->tree, pair->reference)->calls++;
    if (events == 0)
        return;
    struct context *event = tree_at(&pair->census->tree, pair->event);
    event->calls += events;
    context_add_burst(event, events);
}

/* Events are numbered from 0 for the whole run. */
static const struct occurrence *event_at(const struct pair *pair, uint64_t number)
{
    return &pair->history[number % HISTORY];
}

static uint64_t oldest_event(const struct pair *pair)
{
    return pair->n_events - MIN(pair->n_events, HISTORY);
}

static uint64_t first_event_from(const struct pair *pair, double time)
{
    uint64_t low = oldest_event(pair);
    for (uint64_t high = pair->n_events; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((double)event_at(pair, middle)->time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* An interval whose events may have been lost or forgotten is left out. */
static void count_interval(struct pair *pair, const struct interval *interval)
{
    uint64_t number = first_event_from(pair, interval->start);
    if (interval->start <= (double)pair->last_loss ||
        (number > 0 && number == oldest_event(pair))) {
        pav_count(pair->omitted, 1);
        return;
    }
    uint64_t events = 0;
    for (; number < pair->n_events && (double)event_at(pair, number)->time <= interval->end;
         number++) {
        uint64_t tid = event_at(pair, number)->tid;
        events += tid == interval->tid || tid == 0 || interval->tid == 0;
    }
    count_reference(pair, events);
}

static void count_intervals_before(struct pair *pair, double time)
{
    while (!g_sequence_is_empty(pair->waiting)) {
        GSequenceIter *first = g_sequence_get_begin_iter(pair->waiting);
        const struct interval *interval = g_sequence_get(first);
        if (interval->end >= time)
            return;
        count_interval(pair, interval);
        g_sequence_remove(first);
    }
}

static int compare_ends(const void *a, const void *b, void *unused)
{
    double left = ((const struct interval *)a)->end;
    double right = ((const struct interval *)b)->end;
    return (left > right) - (left < right);
}

static bool is_stamped_at_start(const struct pair *pair, const struct pav_event *reference)
{
    return pair->stamp ? g_str_equal(pair->stamp, "start") : reference->flags & PAV_EVENT_AT_START;
}

/* A span may come before its events, or long after them: a command's arrive when it exits. */
static void take_interval(struct pair *pair, struct occurrence stamp, double duration,
                          bool at_start)
{
    double start = (double)stamp.time - (at_start ? 0 : duration);
    struct interval interval = {start, start + duration, stamp.tid};
    bool is_past =
        pair->n_events > 0 && (double)event_at(pair, pair->n_events - 1)->time > interval.end;
    pair->nests = true;
    if (!at_start || is_past)
        count_interval(pair, &interval);
    else if (g_sequence_get_length(pair->waiting) < HISTORY)
        g_sequence_insert_sorted(pair->waiting, g_memdup2(&interval, sizeof interval), compare_ends,
                                 NULL);
    else
        pav_count(pair->omitted, 1);
}

static void close_instant(struct pair *pair)
{
    if (pair->open)
        count_reference(pair, pair->following);
    pair->open = false;
    pair->following = 0;
}

void pair_take(struct pair *pair, const struct pav_batch *batch, uint32_t row)
{
    const struct pav_value *tid = &batch->columns[COLUMN_TID][row];
    struct occurrence occurrence = {batch->times[row],
                                    pair->same_thread && pav_is_number(tid) ? tid->as.u : 0};
    pair->now = occurrence.time;
    if (batch->ids[row] == INPUT_EVENT) {
        pair->following++;
        count_intervals_before(pair, (double)occurrence.time);
        if (!pair->open)
            pair->history[pair->n_events++ % HISTORY] = occurrence;
        return;
    }
    const struct pav_value *duration = &batch->columns[COLUMN_DURATION][row];
    if (pav_is_number(duration)) {
        take_interval(pair, occurrence, pav_to_double(duration),
                      is_stamped_at_start(pair, batch->events[row]));
    } else {
        close_instant(pair);
        pair->open = true;
    }
}

void pair_lose(struct pair *pair)
{
    pav_count(pair->omitted, pair->open);
    pair->open = false;
    pair->last_loss = pair->now;
}

void pair_finish(struct pair *pair)
{
    count_intervals_before(pair, INFINITY);
    close_instant(pair);
}
