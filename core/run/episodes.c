#include "run/episodes.h"

#include "graph/counters.h"
#include "run/findings.h"
#include "run/groups.h"
#include "run/row.h"

enum { MAX_EPISODES = 65536 };
static const int64_t NEVER = INT64_MAX;
/* After this, Prometheus too takes a series to be gone. */
static const int64_t SHORTEST_SILENCE = 300 * PAV_SECOND;

struct episode {
    struct pav_value *keys;
    uint32_t n_keys;
    uint64_t number;
    int64_t window; /* The length of its event's windows, or 0. */
    int64_t since, latest, longest_pause;
    const struct pav_row *firing; /* Its keys alone; NULL while it is pending. */
    /* Its place among the deadlines. A new value moves the deadline, but not yet the place. */
    int64_t due;
    GSequenceIter *place;
};

struct episodes {
    GHashTable *by_key;
    GSequence *by_deadline;
    uint64_t n_begun;
    int64_t last_gap, last_loss; /* A loss is a gap that is known to have held events. */
};

static guint hash_episode(const void *pointer)
{
    const struct episode *episode = pointer;
    return (guint)pav_keys_hash(episode->keys, episode->n_keys);
}

static gboolean equal_episodes(const void *first, const void *second)
{
    const struct episode *a = first, *b = second;
    return pav_keys_equal(a->keys, b->keys, a->n_keys);
}

static int compare_deadlines(const void *first, const void *second, void *unused)
{
    const struct episode *a = first, *b = second;
    return a->due != b->due ? (a->due > b->due) - (a->due < b->due)
                            : (a->number > b->number) - (a->number < b->number);
}

static void free_episode(void *pointer)
{
    struct episode *episode = pointer;
    g_sequence_remove(episode->place);
    row_unref(episode->firing);
    free(episode->keys);
    g_free(episode);
}

static struct episodes *episodes_of(struct detector *detector)
{
    if (!detector->episodes) {
        detector->episodes = g_new(struct episodes, 1);
        *detector->episodes = (struct episodes){
            .by_key = g_hash_table_new_full(hash_episode, equal_episodes, free_episode, NULL),
            .by_deadline = g_sequence_new(NULL),
            .last_gap = INT64_MIN,
            .last_loss = INT64_MIN};
    }
    return detector->episodes;
}

void episodes_free(struct episodes *episodes)
{
    if (!episodes)
        return;
    g_hash_table_unref(episodes->by_key);
    g_sequence_free(episodes->by_deadline);
    g_free(episodes);
}

/* ---- Silence --------------------------------------------------------------------------------- */

static int64_t later_by(int64_t time, uint64_t span)
{
    int64_t sum;
    return __builtin_add_overflow(time, span, &sum) ? NEVER : sum;
}

static int64_t time_between(int64_t from, int64_t to)
{
    return to > from ? (int64_t)MIN((uint64_t)to - (uint64_t)from, INT64_MAX) : 0;
}

/* When it ends, unless its key has another value by then. */
static int64_t deadline_of(const struct detector *detector, const struct episode *episode)
{
    int64_t window = episode->window, last_gap = detector->episodes->last_gap;
    if (window && last_gap < episode->latest)
        return later_by(episode->latest, window);
    /* That a window with a gap in it had no value proves nothing. */
    if (window)
        return later_by(last_gap - time_between(episode->latest, last_gap) % window,
                        2 * (uint64_t)window);
    if (!episode->firing)
        return NEVER;
    return later_by(episode->latest, MAX(2 * (uint64_t)episode->longest_pause,
                                         (uint64_t)MAX(SHORTEST_SILENCE, detector->hold)));
}

static void schedule(const struct detector *detector, struct episode *episode)
{
    episode->due = deadline_of(detector, episode);
    g_sequence_sort_changed(episode->place, compare_deadlines, NULL);
}

static void end_without_value(struct detector *detector, struct episode *episode, int64_t time,
                              const char *reason)
{
    if (episode->firing)
        findings_resolve(detector, row_ref(episode->firing), time, episode->since, reason);
    g_hash_table_remove(detector->episodes->by_key, episode);
}

static struct episode *first_due(const struct episodes *episodes)
{
    return episodes && g_hash_table_size(episodes->by_key) > 0
               ? g_sequence_get(g_sequence_get_begin_iter(episodes->by_deadline))
               : NULL;
}

void episodes_advance(struct detector *detector, int64_t time)
{
    for (struct episode *first; (first = first_due(detector->episodes)) && first->due < time;) {
        if (deadline_of(detector, first) > first->due)
            schedule(detector, first);
        else
            end_without_value(detector, first, first->due, "there are no more values");
    }
}

void episodes_lose(struct detector *detector, const struct pav_loss *loss)
{
    if (!(detector->instance.self.flags & PAV_INSTANCE_FOR))
        return;
    struct episodes *episodes = episodes_of(detector);
    episodes->last_gap = MAX(episodes->last_gap, loss->time);
    if (loss->events > 0)
        episodes->last_loss = MAX(episodes->last_loss, loss->time);
}

void episodes_abandon(struct detector *detector, int64_t time)
{
    for (struct episode *first; (first = first_due(detector->episodes));)
        end_without_value(detector, first, time, "the rule was changed or removed");
}

void episodes_announce(struct detector *detector, struct action *action, int64_t time)
{
    if (!detector->episodes)
        return;
    GSequenceIter *place = g_sequence_get_begin_iter(detector->episodes->by_deadline);
    for (; !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place)) {
        const struct episode *episode = g_sequence_get(place);
        if (episode->firing)
            findings_announce(detector, action, row_ref(episode->firing), time, episode->since);
    }
}

/* ---- Values ---------------------------------------------------------------------------------- */

/* Gives up the oldest of those that might be pending for ever. False if there is none. */
static bool make_room(struct detector *detector)
{
    struct pav_instance *self = &detector->instance.self;
    uint64_t *forgotten = host_counter(self, "forgotten-alerts");
    if (*forgotten == 0)
        pav_log(self, PAV_LOG_WARNING,
                "the test holds for more than %d keys at once; `for` cannot follow all of them",
                MAX_EPISODES);
    pav_count(forgotten, 1);
    GSequenceIter *oldest = g_sequence_search(
        detector->episodes->by_deadline, &(struct episode){.due = NEVER}, compare_deadlines, NULL);
    if (g_sequence_iter_is_end(oldest) || ((struct episode *)g_sequence_get(oldest))->firing)
        return false;
    return g_hash_table_remove(detector->episodes->by_key, g_sequence_get(oldest));
}

static struct episode *begin(struct detector *detector, struct episode wanted)
{
    struct episodes *episodes = detector->episodes;
    if (g_hash_table_size(episodes->by_key) == MAX_EPISODES && !make_room(detector))
        return NULL;
    struct episode *episode = g_memdup2(&wanted, sizeof wanted);
    episode->keys = pav_keys_copy(wanted.keys, wanted.n_keys);
    episode->number = ++episodes->n_begun;
    episode->due = deadline_of(detector, episode);
    episode->place =
        g_sequence_insert_sorted(episodes->by_deadline, episode, compare_deadlines, NULL);
    g_hash_table_add(episodes->by_key, episode);
    return episode;
}

/* The episode of a row's key, if it has lasted until then or `may_begin`. */
static struct episode *episode_at(const struct binding *binding, const struct row_context *row,
                                  bool may_begin)
{
    struct detector *detector = as_detector(binding->input->owner);
    int64_t time = row->batch->times[row->row];
    struct pav_value keys[PAV_MAX_KEYS];
    groups_read_keys(binding, row, keys);
    struct episode wanted = {.keys = keys,
                             .n_keys = binding->n_keys,
                             .window = binding->view->window,
                             .since = time,
                             .latest = time};
    episodes_advance(detector, time);
    struct episode *episode = g_hash_table_lookup(episodes_of(detector)->by_key, &wanted);
    return episode || !may_begin ? episode : begin(detector, wanted);
}

bool episodes_extend(const struct binding *binding, const struct row_context *row, int64_t *since)
{
    struct detector *detector = as_detector(binding->input->owner);
    struct episode *episode = episode_at(binding, row, true);
    if (!episode)
        return false;
    int64_t time = row->batch->times[row->row];
    /* Any of the lost events may have failed the test. A window says so itself. */
    if (!episode->firing && !episode->window && detector->episodes->last_loss >= episode->latest)
        episode->since = time;
    episode->longest_pause = MAX(episode->longest_pause, time_between(episode->latest, time));
    episode->latest = MAX(episode->latest, time);
    if (episode->firing || time_between(episode->since, time) < detector->hold)
        return false;
    episode->firing = row_of_keys(binding, episode->keys, time);
    schedule(detector, episode);
    *since = episode->since;
    return true;
}

/* An incomplete window may fail the test only because of what it lacks. */
static bool is_partial(const struct pav_row *row)
{
    const struct pav_value *flags = pav_row_role(row, PAV_ROLE_PARTIAL);
    return pav_is_number(flags) && (flags->as.u & (PAV_PARTIAL_CUT | PAV_PARTIAL_LOSS));
}

void episodes_break(const struct binding *binding, const struct row_context *context)
{
    struct detector *detector = as_detector(binding->input->owner);
    struct episode *episode =
        first_due(detector->episodes) ? episode_at(binding, context, false) : NULL;
    if (!episode)
        return;
    const struct pav_row *row = episode->firing || episode->window
                                    ? row_without_stack(binding, context->batch, context->row)
                                    : NULL;
    if (row && is_partial(row)) {
        episode->latest = MAX(episode->latest, row->time);
    } else {
        if (row && episode->firing)
            findings_resolve(detector, row_ref(row), row->time, episode->since, NULL);
        g_hash_table_remove(detector->episodes->by_key, episode);
    }
    row_unref(row);
}
