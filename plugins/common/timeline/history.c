#include "history.h"

#include <pavcore/helpers.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { MAX_GAPS = 256, MAX_THREADS = 65536 };

/* Far beyond any run, and small enough that a damaged recording cannot overflow a sum. */
#define LONGEST (INT64_MAX / 1024)
/* How long a live source may take to say that it has got somewhere. */
#define PATIENCE (3 * PAV_SECOND)

struct thread_history {
    struct span *latest;
    struct span *open;
    struct waker waker; /* Of a wait that has not been reported yet. */
    int64_t woken;
    int64_t last_sampled_wait;
};

size_t history_memory_option(struct pav_instance *self)
{
    int64_t chosen = pav_option_int(self, "memory");
    size_t mebibytes = self->run->flags & PAV_RUN_LIVE ? MAX(16, 2 * get_nprocs()) : 256;
    return chosen ? (size_t)chosen : mebibytes << 20;
}

void history_init(struct history *history, struct pav_instance *self, int64_t max_age,
                  size_t max_weight)
{
    *history = (struct history){
        .self = self,
        .has_waits = true,
        .complete_to = INT64_MIN,
        .kept_from = INT64_MIN,
        .squeezed_at = INT64_MIN,
        .input =
            self->host->subscribe(self, TIMELINE_EVENTS, PAV_INPUT_OPTIONAL | PAV_INPUT_STACKS),
        .max_age = max_age,
        .max_weight = max_weight,
        .threads = g_hash_table_new(NULL, NULL),
        .gaps = g_array_new(FALSE, FALSE, sizeof(struct history_gap)),
        .forgotten = self->host->counter(self, "forgotten-spans"),
    };
    calls_init(&history->calls);
}

static void span_free(struct history *history, struct span *span)
{
    if (!span)
        return;
    calls_drop(&history->calls, span->stack);
    calls_drop(&history->calls, span->waker.stack);
    g_free(span);
}

static void thread_free(struct history *history, struct thread_history *thread)
{
    span_free(history, thread->open);
    calls_drop(&history->calls, thread->waker.stack);
    g_free(thread);
}

void history_clear(struct history *history)
{
    if (!history->threads)
        return;
    for (struct span *span; (span = g_queue_pop_head(&history->spans));)
        span_free(history, span);
    GHashTableIter next;
    g_hash_table_iter_init(&next, history->threads);
    for (void *thread; g_hash_table_iter_next(&next, NULL, &thread);)
        thread_free(history, thread);
    g_clear_pointer(&history->threads, g_hash_table_unref);
    g_array_unref(history->gaps);
    calls_clear(&history->calls);
}

/* ---- Keeping within bounds ------------------------------------------------------------------- */

static struct thread_history *find_thread(const struct history *history, int32_t tid)
{
    return g_hash_table_lookup(history->threads, GINT_TO_POINTER(tid));
}

static void note_gap(struct history *history, int64_t from, int64_t to)
{
    GArray *gaps = history->gaps;
    struct history_gap *last =
        gaps->len ? &g_array_index(gaps, struct history_gap, gaps->len - 1) : NULL;
    if (last && from <= last->to) {
        *last = (struct history_gap){MIN(last->from, from), MAX(last->to, to)};
        return;
    }
    g_array_append_val(gaps, ((struct history_gap){from, to}));
    if (gaps->len > MAX_GAPS) {
        g_array_index(gaps, struct history_gap, 1).from =
            g_array_index(gaps, struct history_gap, 0).from;
        g_array_remove_index(gaps, 0);
    }
}

/* NULL if there are too many. */
static struct thread_history *add_thread(struct history *history, int32_t tid)
{
    struct thread_history *thread = find_thread(history, tid);
    if (thread)
        return thread;
    if (g_hash_table_size(history->threads) == MAX_THREADS) {
        note_gap(history, history->now, history->now);
        pav_count(history->forgotten, 1);
        return NULL;
    }
    thread = g_new0(struct thread_history, 1);
    g_hash_table_insert(history->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static void forget_oldest(struct history *history)
{
    struct span *span = g_queue_pop_head(&history->spans);
    struct thread_history *thread = find_thread(history, span->thread.tid);
    history->kept_from = MAX(history->kept_from, span->end);
    if (span->later)
        span->later->earlier = NULL;
    else
        thread->latest = NULL;
    bool awaits_wait = thread->open || (thread->waker.is_known && thread->woken > span->end);
    if (!thread->latest && !awaits_wait) {
        g_hash_table_remove(history->threads, GINT_TO_POINTER(span->thread.tid));
        thread_free(history, thread);
    }
    span_free(history, span);
}

static size_t weight_of(const struct history *history)
{
    return history->spans.length * (sizeof(struct span) + 2 * sizeof(GList)) +
           calls_weight(&history->calls);
}

static void trim(struct history *history)
{
    for (const struct span *oldest; (oldest = g_queue_peek_head(&history->spans));) {
        if (history->now - oldest->end <= history->max_age) {
            if (weight_of(history) <= history->max_weight)
                return;
            pav_count(history->forgotten, 1);
            history->squeezed_at = oldest->end;
        } else {
            history->has_aged = true;
        }
        forget_oldest(history);
    }
}

/* ---- Rows ------------------------------------------------------------------------------------ */

/* By name, since a snapshot holds these events as tracepoints, whose fields are in another order.
 */
static const struct pav_value *field_of(const struct pav_row *row, enum timeline_kind kind,
                                        uint32_t field)
{
    return pav_row_field(row, timeline_descriptions[kind].fields[field].name);
}

static int64_t number_of(const struct pav_value *value, int64_t least, int64_t most)
{
    return pav_is_number(value) && value->kind != PAV_FLOAT ? CLAMP(value->as.i, least, most)
                                                            : least;
}

static struct actor actor_of(const struct pav_value *pid, const struct pav_value *tid,
                             const struct pav_value *comm)
{
    struct actor actor = {(int32_t)number_of(pid, TIMELINE_NO_TID, INT32_MAX),
                          (int32_t)number_of(tid, TIMELINE_NO_TID, INT32_MAX)};
    if (comm->kind == PAV_TEXT)
        g_strlcpy(actor.comm, comm->as.text, sizeof actor.comm);
    return actor;
}

static struct actor actor_of_row(const struct pav_row *row)
{
    return actor_of(pav_row_role(row, PAV_ROLE_PID), pav_row_role(row, PAV_ROLE_TID),
                    pav_row_role(row, PAV_ROLE_COMM));
}

static struct call *stack_of(struct history *history, const struct pav_row *row)
{
    return calls_add(&history->calls, history->self->host->row_frames(row));
}

static struct span *span_new(struct history *history, const struct pav_row *row,
                             enum timeline_kind kind, struct actor thread)
{
    int64_t duration = number_of(pav_row_field(row, "duration"), 0, LONGEST);
    struct span span = {.kind = kind,
                        .thread = thread,
                        .start = row->time - duration,
                        .end = row->time,
                        .stack = stack_of(history, row),
                        .weight = duration};
    return g_memdup2(&span, sizeof span);
}

static void append(struct history *history, struct thread_history *thread, struct span *span)
{
    /* A thread that runs is in no wait, even if the record that said so was lost. */
    span_free(history, g_steal_pointer(&thread->open));
    span->earlier = thread->latest;
    if (thread->latest)
        thread->latest->later = span;
    thread->latest = span;
    g_queue_push_tail(&history->spans, span);
}

static void take_waker(struct history *history, struct thread_history *thread, struct span *wait)
{
    struct waker waker = thread->waker;
    thread->waker = (struct waker){0};
    if (waker.is_known && thread->woken >= wait->start)
        wait->waker = waker;
    else
        calls_drop(&history->calls, waker.stack);
}

/* The earlier report of a wait has what the later one may lack. */
static void take_over(struct span *wait, struct span *open)
{
    if (!open || open->start != wait->start)
        return;
    if (open->stack && !wait->stack)
        wait->stack = g_steal_pointer(&open->stack);
    if (!wait->waker.is_known) {
        wait->waker = open->waker;
        open->waker.stack = NULL;
    }
}

/* These are named after plugins, so one of them would pass for the program perf. */
static bool is_own_thread(const struct history *history, int32_t tid)
{
    return history->self->run->flags & PAV_RUN_LIVE && tid > 0 && tgkill(getpid(), tid, 0) == 0;
}

static void add_wait(struct history *history, struct thread_history *thread, struct span *wait,
                     const struct pav_row *row)
{
    const struct pav_value none = pav_none();
    int64_t duration = wait->weight;
    int64_t runnable = number_of(field_of(row, TIMELINE_WAIT, WAIT_RUNNABLE), 0, duration);
    wait->woken = wait->end - runnable;
    wait->weight = number_of(field_of(row, TIMELINE_WAIT, WAIT_WEIGHT), duration, LONGEST);
    wait->flags = (uint32_t)number_of(field_of(row, TIMELINE_WAIT, WAIT_FLAGS), 0, UINT8_MAX);
    wait->behind = actor_of(&none, field_of(row, TIMELINE_WAIT, WAIT_BEHIND_TID),
                            field_of(row, TIMELINE_WAIT, WAIT_BEHIND_COMM));
    if (runnable >= PAV_MILLISECOND && is_own_thread(history, wait->behind.tid))
        g_strlcpy(wait->behind.comm, "pavcore", sizeof wait->behind.comm);
    take_waker(history, thread, wait);
    take_over(wait, thread->open);
    if (wait->flags & WAIT_OPEN) {
        wait->end = HISTORY_NEVER;
        wait->woken = runnable > 0 || wait->flags & WAIT_PREEMPTED ? wait->woken : HISTORY_NEVER;
        span_free(history, thread->open);
        thread->open = wait;
        return;
    }
    if (span_is_sampled_wait(wait)) {
        wait->since = thread->last_sampled_wait ? thread->last_sampled_wait : INT64_MAX;
        wait->since = MIN(wait->since, wait->end - wait->weight);
        thread->last_sampled_wait = wait->end;
    }
    append(history, thread, wait);
}

static void add_span(struct history *history, const struct pav_row *row, enum timeline_kind kind)
{
    struct actor actor = actor_of_row(row);
    struct thread_history *thread = add_thread(history, actor.tid);
    if (!thread)
        return;
    struct span *span = span_new(history, row, kind, actor);
    if (kind == TIMELINE_WAIT) {
        add_wait(history, thread, span, row);
        return;
    }
    history->period = span->weight;
    append(history, thread, span);
}

/* A soft interrupt that a thread runs itself, as for a packet that it sends over the loopback
 * interface, has none of these frames, and is that thread's doing. */
static bool is_in_interrupt(const struct call *call)
{
    static const char *const entries[] = {"asm_sysvec_*",         "sysvec_*",
                                          "asm_common_interrupt", "common_interrupt",
                                          "el0_interrupt",        "el1_interrupt",
                                          "hrtimer_interrupt",    "irq_exit_rcu",
                                          "__irq_exit_rcu",       NULL};
    for (; call && call_is_kernel(call); call = call->caller)
        if (frame_is_among(&call->frame, entries))
            return true;
    return false;
}

static void add_wakeup(struct history *history, const struct pav_row *row)
{
    int64_t tid = number_of(field_of(row, TIMELINE_WAKEUP, WAKEUP_WOKEN_TID), 0, INT32_MAX);
    struct thread_history *thread = add_thread(history, (int32_t)tid);
    if (!thread)
        return;
    struct waker waker = {actor_of_row(row), stack_of(history, row), .is_known = true};
    waker.is_interrupt = number_of(field_of(row, TIMELINE_WAKEUP, WAKEUP_INTERRUPT), 0, 1) ||
                         is_in_interrupt(waker.stack);
    if (waker.thread.tid <= 0 && !waker.is_interrupt) /* It is outside of the pid namespace. */
        calls_drop(&history->calls, g_steal_pointer(&waker.stack));
    struct waker *place = thread->open ? &thread->open->waker : &thread->waker;
    calls_drop(&history->calls, place->stack);
    *place = waker;
    thread->woken = row->time;
    if (thread->open)
        thread->open->woken = MIN(thread->open->woken, row->time);
}

/* The source that reported them will never say how they ended. */
static void close_open_waits(struct history *history, int64_t time)
{
    GHashTableIter next;
    g_hash_table_iter_init(&next, history->threads);
    for (struct thread_history *thread; g_hash_table_iter_next(&next, NULL, (void **)&thread);) {
        struct span *wait = g_steal_pointer(&thread->open);
        if (!wait)
            continue;
        wait->end = MAX(time, wait->start);
        wait->woken = MIN(wait->woken, wait->end);
        wait->weight = wait->end - wait->start;
        wait->flags &= ~WAIT_OPEN;
        append(history, thread, wait);
    }
}

/* A reload has replaced the source. */
static void restart(struct history *history, int64_t time)
{
    close_open_waits(history, history->complete_to);
    note_gap(history, history->complete_to, time);
    memset(history->events, 0, sizeof history->events);
}

static void add_mark(struct history *history, const struct pav_row *row)
{
    int64_t complete_to = row->time - number_of(field_of(row, TIMELINE_MARK, MARK_LAG), 0, LONGEST);
    if (history->complete_to == INT64_MIN)
        history->kept_from = MAX(history->kept_from, complete_to);
    if (number_of(field_of(row, TIMELINE_MARK, MARK_LOST), 0, 1))
        note_gap(history, complete_to, row->time);
    history->complete_to = complete_to;
    history->has_waits = number_of(field_of(row, TIMELINE_MARK, MARK_HAS_WAITS), 0, 1);
}

void history_bind(struct history *history, uint32_t input)
{
    history->is_provided |= input == history->input;
}

bool history_row(struct history *history, const struct pav_row *row)
{
    history->now = MAX(history->now, row->time);
    if (row->input != history->input)
        return false;
    enum timeline_kind kind = timeline_kind_of(row->event);
    if (kind < TIMELINE_KINDS && history->events[kind] != row->event) {
        if (history->events[kind])
            restart(history, row->time);
        history->events[kind] = row->event;
    }
    if (kind == TIMELINE_SAMPLE || kind == TIMELINE_WAIT)
        add_span(history, row, kind);
    else if (kind == TIMELINE_WAKEUP)
        add_wakeup(history, row);
    else if (kind == TIMELINE_MARK)
        add_mark(history, row);
    trim(history);
    return true;
}

void history_lost(struct history *history, const struct pav_loss *loss)
{
    if (loss->findings == 0 || loss->events > 0)
        note_gap(history, MIN(history->now, loss->time), MAX(history->now, loss->time));
}

/* ---- Questions ------------------------------------------------------------------------------- */

/* A replay stands still once the actions that wait for a held finding have no more room. */
static bool has_stalled(struct history *history)
{
    if (history->stalled_at != history->now || !history->stalled_since) {
        history->stalled_at = history->now;
        history->stalled_since = pav_now();
    }
    return pav_now() - history->stalled_since > PATIENCE;
}

bool history_has_reached(struct history *history, int64_t time)
{
    /* A recording reports a wait as soon as it begins. */
    if (!(history->self->run->flags & PAV_RUN_LIVE))
        return history->now >= time || has_stalled(history);
    if (!history->is_provided)
        return pav_now() >= time;
    return history->complete_to >= time || pav_now() - time > PATIENCE;
}

bool history_has_gap(const struct history *history, int64_t from, int64_t to)
{
    for (guint i = 0; i < history->gaps->len; i++) {
        const struct history_gap *gap = &g_array_index(history->gaps, struct history_gap, i);
        if (gap->from <= to && gap->to >= from)
            return true;
    }
    return false;
}

static void select_span(GPtrArray *spans, struct span *span, int64_t from, int64_t to)
{
    if (span && span->end > from && span->start < to)
        g_ptr_array_add(spans, span);
}

static int compare_tids(const void *one, const void *other)
{
    return (GPOINTER_TO_INT(one) > GPOINTER_TO_INT(other)) -
           (GPOINTER_TO_INT(one) < GPOINTER_TO_INT(other));
}

static void select_all(const struct history *history, GPtrArray *spans, int64_t from, int64_t to)
{
    for (const GList *link = history->spans.head; link; link = link->next)
        select_span(spans, link->data, from, to);
    g_autoptr(GList) tids = g_list_sort(g_hash_table_get_keys(history->threads), compare_tids);
    for (const GList *link = tids; link; link = link->next)
        select_span(spans, find_thread(history, GPOINTER_TO_INT(link->data))->open, from, to);
}

GPtrArray *history_select(const struct history *history, int32_t tid, int64_t from, int64_t to)
{
    GPtrArray *spans = g_ptr_array_new();
    const struct thread_history *thread = find_thread(history, tid);
    if (tid == TIMELINE_NO_TID) {
        select_all(history, spans, from, to);
    } else if (thread) {
        struct span *span = thread->latest;
        while (span && span->earlier && span->earlier->end > from)
            span = span->earlier;
        for (; span; span = span->later)
            select_span(spans, span, from, to);
        select_span(spans, thread->open, from, to);
    }
    return spans;
}
