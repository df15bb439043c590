#include "account.h"

#include <pavcore/helpers.h>

#include "common/output/hash.h"

enum {
    MAX_PARTS = 12,
    /* Running time is told by the innermost function that has, with its callees, this share of it.
     */
    HEAVY_PERCENT = 20,
    COMMON_PERCENT = 90,
    MIXED_PERCENT = 80,
    PERIODS_OF_SLACK = 3,
    /* Short turns on a CPU can fall in step with the clock, and get this many times fewer samples.
     */
    SPARSEST = 8,
    USUAL_PERIOD = 4 * PAV_MILLISECOND,
    SIMILAR_LENGTH = 8,
};

/* Pieces are sorted by these keys. Those of one part share the first, and its heaviest variant and
 * that variant's heaviest stack speak for it. */
enum { KEY_PART, KEY_VARIANT, KEY_STACK, N_KEYS };

struct piece {
    uint64_t keys[N_KEYS];
    struct part part;
};

struct ledger {
    const struct history *history;
    int64_t from, to;
    GPtrArray *spans;
    GArray *pieces;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}

static uint64_t hash_place(uint64_t hash, const struct call *stack)
{
    const struct call *place = find_place(stack);
    return hash_text(hash, place ? place_name(place) : NULL);
}

static uint64_t hash_path(const struct call *stack)
{
    return stack ? stack->path_hash : 0;
}

static void add_piece(struct ledger *ledger, struct piece piece)
{
    piece.keys[KEY_PART] = hash_number(piece.keys[KEY_PART], piece.part.state + 1);
    if (piece.part.duration > 0)
        g_array_append_val(ledger->pieces, piece);
}

static void add_doubt(struct ledger *ledger, enum thread_state state, int64_t duration,
                      const char *doubt)
{
    add_piece(ledger, (struct piece){{hash_text(0, doubt)}, {state, duration, .doubt = doubt}});
}

static int64_t overlap(const struct ledger *ledger, int64_t start, int64_t end)
{
    return MAX(0, MIN(end, ledger->to) - MAX(start, ledger->from));
}

static int64_t scale(int64_t amount, int64_t numerator, int64_t denominator)
{
    return denominator > 0 ? (int64_t)((double)amount * (double)numerator / (double)denominator)
                           : 0;
}

/* ---- Waits ----------------------------------------------------------------------------------- */

static bool is_similar(const struct span *a, const struct span *b)
{
    if (span_is_sampled_wait(a) && span_is_sampled_wait(b))
        return true;
    int64_t one = a->end - a->start, other = b->end - b->start;
    return one / SIMILAR_LENGTH <= other && other / SIMILAR_LENGTH <= one;
}

/* Stacks are rationed, so of a long series of waits only some have one. They speak for the rest. */
static const struct span *choose_model(const struct span *wait, const struct span *latest)
{
    return !wait->stack && latest && wait->end != HISTORY_NEVER && is_similar(wait, latest) ? latest
                                                                                            : wait;
}

static void add_blocked(struct ledger *ledger, const struct span *wait, int64_t duration,
                        bool is_exact)
{
    const struct cause *cause = cause_of_wait(wait, wait->stack);
    const struct waker *waker = &wait->waker;
    uint64_t variant = hash_text(0, interrupt_kind(waker));
    if (!waker->is_interrupt && cause->with_waker)
        variant = skip_kernel(waker->stack) ? hash_place(0, waker->stack)
                                            : hash_text(0, waker->thread.comm);
    const struct call *under = find_waiter(wait->stack);
    uint64_t key = hash_place(hash_place(hash_text(0, cause->alone), wait->stack), under);
    add_piece(ledger,
              (struct piece){{key, variant, hash_number(hash_path(wait->stack), waker->thread.tid)},
                             {STATE_BLOCKED, duration, is_exact, cause, wait->stack, wait, under}});
}

static void add_runnable(struct ledger *ledger, const struct span *wait, int64_t duration,
                         bool is_exact)
{
    uint64_t variant = wait->flags & WAIT_THROTTLED            ? 1
                       : wait->behind.tid <= TIMELINE_IDLE_TID ? (uint64_t)(3 + wait->behind.tid)
                                                               : hash_text(0, wait->behind.comm);
    add_piece(ledger,
              (struct piece){{0, variant, hash_place(wait->behind.tid, wait->stack)},
                             {STATE_RUNNABLE, duration, is_exact, NULL, wait->stack, wait}});
}

/* Returns their sum. */
static int64_t add_exact_waits(struct ledger *ledger)
{
    int64_t total = 0, accounted_to = ledger->from;
    const struct span *latest = NULL;
    for (guint i = 0; i < ledger->spans->len; i++) {
        const struct span *wait = ledger->spans->pdata[i];
        if (wait->kind != TIMELINE_WAIT || span_is_sampled_wait(wait))
            continue;
        int64_t blocked = overlap(ledger, MAX(wait->start, accounted_to), wait->woken);
        int64_t runnable = overlap(ledger, MAX(wait->woken, accounted_to), wait->end);
        add_blocked(ledger, choose_model(wait, latest), blocked, true);
        add_runnable(ledger, wait, runnable, true);
        latest = wait->stack && blocked > 0 ? wait : latest;
        accounted_to = MAX(accounted_to, wait->end);
        total += blocked + runnable;
    }
    return total;
}

/* How much of the time that a sampled wait stands for is likely to lie in the range. */
static int64_t weight_within(const struct ledger *ledger, const struct span *wait)
{
    if (!span_is_sampled_wait(wait))
        return 0;
    return scale(wait->weight, overlap(ledger, wait->since, wait->end), wait->end - wait->since);
}

/* Returns their sum, which is at most `room`. */
static int64_t add_sampled_waits(struct ledger *ledger, int64_t room)
{
    int64_t wanted = 0, total = 0;
    const struct span *latest = NULL;
    for (guint i = 0; i < ledger->spans->len; i++)
        wanted += MIN(weight_within(ledger, ledger->spans->pdata[i]), room);
    for (guint i = 0; i < ledger->spans->len; i++) {
        const struct span *wait = ledger->spans->pdata[i];
        int64_t weight = scale(weight_within(ledger, wait), MIN(room, wanted), wanted);
        weight = MIN(weight, room - total);
        if (weight <= 0)
            continue;
        int64_t runnable = scale(weight, wait->end - wait->woken, wait->end - wait->start);
        add_blocked(ledger, choose_model(wait, latest), weight - runnable, false);
        latest = wait->stack && weight > runnable ? wait : latest;
        add_runnable(ledger, wait, runnable, false);
        total += weight;
    }
    return total;
}

/* ---- Running --------------------------------------------------------------------------------- */

static GPtrArray *list_samples(const struct ledger *ledger)
{
    GPtrArray *samples = g_ptr_array_new();
    for (guint i = 0; i < ledger->spans->len; i++) {
        struct span *span = ledger->spans->pdata[i];
        if (span->kind == TIMELINE_SAMPLE && span->end <= ledger->to)
            g_ptr_array_add(samples, span);
    }
    return samples;
}

/* How many samples pass through each path of functions. */
static GHashTable *count_paths(const GPtrArray *samples)
{
    GHashTable *counts = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < samples->len; i++) {
        const struct span *sample = samples->pdata[i];
        for (const struct call *call = find_place(sample->stack); call; call = call->caller) {
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, &call->path_hash));
            g_hash_table_insert(counts, (void *)&call->path_hash, GUINT_TO_POINTER(count + 1));
        }
    }
    return counts;
}

/* The innermost function of the program that so many of the samples pass through; or NULL. */
static const struct call *find_heavy(const struct call *stack, GHashTable *counts, guint n_samples,
                                     guint percent)
{
    for (const struct call *call = find_place(stack); call; call = call->caller) {
        uint64_t count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, &call->path_hash));
        if (count * 100 >= (uint64_t)n_samples * percent && find_place(call) == call)
            return call;
    }
    return NULL;
}

/* A function that spends its time in fifty small ones is one cause, and not fifty. */
static const struct call *roll_up(const struct call *stack, GHashTable *counts, guint n_samples)
{
    const struct call *heavy = find_heavy(stack, counts, n_samples, HEAVY_PERCENT);
    return heavy && heavy != find_place(stack) ? heavy : stack;
}

static void add_samples(struct ledger *ledger, const GPtrArray *samples, int64_t running)
{
    g_autoptr(GHashTable) counts = count_paths(samples);
    for (guint i = 0; i < samples->len; i++) {
        const struct span *sample = samples->pdata[i];
        const struct cause *cause = cause_of_running(sample->stack);
        const struct call *stack = roll_up(sample->stack, counts, samples->len);
        const struct call *under = find_heavy(stack, counts, samples->len, COMMON_PERCENT);
        under = under && under != find_place(stack) && under->frame.function ? under : NULL;
        int64_t share = running / samples->len + (i < running % samples->len);
        add_piece(ledger,
                  (struct piece){{hash_place(0, stack), hash_text(0, cause ? cause->name : NULL),
                                  hash_path(stack)},
                                 {STATE_RUNNING, share, 0, cause, stack, .under = under}});
    }
}

/* Why time without waits or samples may not have been running time; NULL if it was. */
static const char *doubt_of_silence(const struct ledger *ledger)
{
    if (!ledger->history->has_waits)
        return "the recording does not say when threads waited";
    if (history_has_gap(ledger->history, ledger->from, ledger->to))
        return "records of the scheduler were lost";
    int64_t period = MAX(ledger->history->period, USUAL_PERIOD);
    if (ledger->spans->len == 0 && ledger->to - ledger->from > PERIODS_OF_SLACK * period)
        return "nothing was recorded of this thread";
    return NULL;
}

static void add_running(struct ledger *ledger, int64_t rest)
{
    g_autoptr(GPtrArray) samples = list_samples(ledger);
    const char *doubt = doubt_of_silence(ledger);
    int64_t period = ledger->history->period, count = samples->len;
    int64_t credible = (count * (doubt ? 1 : SPARSEST) + PERIODS_OF_SLACK) * period;
    int64_t sampled = count == 0 ? 0 : rest <= credible ? rest : count * period;
    add_samples(ledger, samples, sampled);
    if (doubt)
        add_doubt(ledger, STATE_UNKNOWN, rest - sampled, doubt);
    else
        add_doubt(ledger, STATE_RUNNING, rest - sampled, "no sample fell there");
}

/* ---- Parts ----------------------------------------------------------------------------------- */

static int compare_pieces(const void *one, const void *other)
{
    const struct piece *a = one, *b = other;
    for (int key = 0; key < N_KEYS; key++)
        if (a->keys[key] != b->keys[key])
            return a->keys[key] < b->keys[key] ? -1 : 1;
    return (a->part.duration < b->part.duration) - (a->part.duration > b->part.duration);
}

/* Sorted pieces that have a key in common. */
struct group {
    const struct piece *first, *end;
    int64_t duration;
    uint64_t n_waits;
    int64_t sampled; /* The part of the duration that is not of single waits. */
};

static struct group group_at(const struct piece *first, const struct piece *end, int key)
{
    struct group group = {first, first};
    for (; group.end < end && group.end->keys[key] == first->keys[key]; group.end++) {
        group.duration += group.end->part.duration;
        group.n_waits += group.end->part.n_waits;
        group.sampled += group.end->part.n_waits ? 0 : group.end->part.duration;
    }
    return group;
}

static struct group heaviest_within(struct group whole, int key)
{
    struct group heaviest = group_at(whole.first, whole.end, key);
    for (struct group next = heaviest; next.end < whole.end;) {
        next = group_at(next.end, whole.end, key);
        heaviest = next.duration > heaviest.duration ? next : heaviest;
    }
    return heaviest;
}

static struct part merge(struct group whole)
{
    struct group variant = heaviest_within(whole, KEY_VARIANT);
    struct part part = heaviest_within(variant, KEY_STACK).first->part;
    part.duration = whole.duration;
    part.n_waits = whole.sampled < whole.duration / 2 ? whole.n_waits : 0;
    part.is_mixed = variant.duration < whole.duration / 100 * MIXED_PERCENT;
    if (part.state == STATE_RUNNING && variant.duration < whole.duration / 2)
        part.cause = NULL;
    return part;
}

static int compare_parts(const void *one, const void *other)
{
    const struct part *a = one, *b = other;
    if (a->is_rest != b->is_rest && a->duration == b->duration)
        return a->is_rest - b->is_rest;
    return (a->duration < b->duration) - (a->duration > b->duration);
}

static void sum_up_the_rest(GArray *parts)
{
    int64_t rests[STATE_UNKNOWN + 1] = {0};
    for (guint i = MAX_PARTS; i < parts->len; i++)
        rests[part_at(parts, i)->state] += part_at(parts, i)->duration;
    g_array_set_size(parts, MIN(parts->len, MAX_PARTS));
    for (enum thread_state state = 0; state <= STATE_UNKNOWN; state++)
        if (rests[state] > 0)
            g_array_append_val(parts, ((struct part){state, rests[state], .is_rest = true}));
}

static GArray *make_parts(GArray *pieces)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    g_array_sort(pieces, compare_pieces);
    for (guint done = 0; done < pieces->len;) {
        const struct piece *all = (const struct piece *)pieces->data;
        struct group group = group_at(all + done, all + pieces->len, KEY_PART);
        struct part part = merge(group);
        g_array_append_val(parts, part);
        done = (guint)(group.end - all);
    }
    g_array_sort(parts, compare_parts);
    sum_up_the_rest(parts);
    g_array_sort(parts, compare_parts);
    return parts;
}

/* A wait that is still known says what the thread did before the rest of the history begins. */
static void skip_the_forgotten(struct ledger *ledger)
{
    const struct history *history = ledger->history;
    int64_t known_from = history->kept_from;
    for (guint i = 0; i < ledger->spans->len; i++) {
        const struct span *span = ledger->spans->pdata[i];
        known_from = span->kind == TIMELINE_WAIT ? MIN(known_from, span->start) : known_from;
    }
    known_from = CLAMP(known_from, ledger->from, ledger->to);
    add_doubt(ledger, STATE_UNKNOWN, known_from - ledger->from,
              history->squeezed_at >= ledger->from ? "it no longer fitted; raise why.memory"
              : history->has_aged                  ? "it is too long ago; raise why.history"
                                                   : "it was before the recording began");
    ledger->from = known_from;
}

GArray *account_for(const struct history *history, int32_t tid, int64_t from, int64_t to)
{
    g_autoptr(GPtrArray) spans = history_select(history, tid, from, to);
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
    struct ledger ledger = {history, from, to, spans, pieces};
    skip_the_forgotten(&ledger);
    int64_t rest = ledger.to - ledger.from - add_exact_waits(&ledger);
    rest -= add_sampled_waits(&ledger, rest);
    add_running(&ledger, rest);
    return make_parts(pieces);
}
