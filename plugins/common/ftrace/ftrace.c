#include "common/ftrace/ftrace.h"

#include <linux/perf_event.h>
#include <sched.h>

#include "common/ftrace/batch.h"

#define PROC_LIFETIME (100 * PAV_MILLISECOND)
#define MAX_TIME (INT64_MAX / 2)

enum meaning { PLAIN, NEW_TASK, RENAME, EXEC, EXIT, KERNEL_STACK, USER_STACK, SWITCH, N_MEANINGS };

struct ftrace_thread {
    struct thread common;
    int64_t maps_read; /* When its process's mappings last came from /proc; 0 if never. */
    char *cgroup;      /* May be NULL. */
    int64_t cgroup_read;
};

/* Copies of a lane's records that have been read, and are yet to have their turn: a row's two
 * stacks, and the record that came after them. */
struct lookahead {
    struct {
        int64_t time, missed;
        GBytes *data;
    } records[3];
    guint count, next;
};

static void free_lookahead(void *data)
{
    struct lookahead *lookahead = data;
    for (size_t i = 0; i < G_N_ELEMENTS(lookahead->records); i++)
        g_bytes_unref(lookahead->records[i].data);
    g_free(lookahead);
}

static void free_thread(void *thread)
{
    g_free(((struct ftrace_thread *)thread)->cgroup);
    g_free(thread);
}

static void free_kind(void *data)
{
    struct kind *kind = data;
    if (!kind)
        return;
    raw_calls_free(kind->raw_calls);
    g_free(kind->calls);
    g_free(kind);
}

struct ftrace *ftrace_new(struct pav_instance *self, bool live)
{
    struct ftrace *ftrace = g_new0(struct ftrace, 1);
    ftrace->self = self;
    ftrace->symbols = pav_symbolizer_new(NULL, live ? PAV_SYMBOLIZER_LIVE : 0);
    threads_init(&ftrace->threads, live, sizeof(struct ftrace_thread), free_thread);
    ftrace->long_size = sizeof(long);
    ftrace->kinds = g_ptr_array_new_with_free_func(free_kind);
    ftrace->lanes = g_ptr_array_new();
    ftrace->lookaheads = g_ptr_array_new_with_free_func(free_lookahead);
    ftrace->heap = g_ptr_array_new();
    ftrace->batch = batch_new(ftrace);
    return ftrace;
}

void ftrace_free(struct ftrace *ftrace)
{
    if (!ftrace)
        return;
    batch_free(ftrace->batch);
    g_ptr_array_unref(ftrace->heap);
    g_ptr_array_unref(ftrace->lookaheads);
    g_ptr_array_unref(ftrace->lanes);
    g_ptr_array_unref(ftrace->kinds);
    threads_clear(&ftrace->threads);
    pav_symbolizer_free(ftrace->symbols);
    g_free(ftrace);
}

struct kind *ftrace_kind(const struct ftrace *ftrace, uint32_t id)
{
    return id < ftrace->kinds->len ? ftrace->kinds->pdata[id] : NULL;
}

struct kind *ftrace_add_kind(struct ftrace *ftrace, const struct tracepoint *tracepoint)
{
    static const char *const names[N_MEANINGS] = {"", FTRACE_TASK_EVENTS, FTRACE_STACK_EVENTS,
                                                  "sched:sched_switch"};
    struct kind *kind = ftrace_kind(ftrace, tracepoint->id);
    if (kind || tracepoint->id > UINT16_MAX)
        return kind;
    kind = g_new0(struct kind, 1);
    kind->tracepoint = tracepoint;
    for (int meaning = 0; meaning < N_MEANINGS; meaning++)
        if (g_str_equal(tracepoint->name, names[meaning]))
            kind->meaning = meaning;
    g_ptr_array_set_size(ftrace->kinds, (gint)MAX(ftrace->kinds->len, tracepoint->id + 1));
    ftrace->kinds->pdata[tracepoint->id] = kind;
    return kind;
}

int32_t ftrace_find_calls(struct ftrace *ftrace, struct kind *kind, const char *pattern)
{
    if (!kind->raw_calls && !(kind->raw_calls = raw_calls_new(kind->tracepoint)))
        return PAV_NO;
    if (!kind->calls)
        kind->calls = g_new0(struct kind, N_CALL_SLOTS);
    int32_t status = raw_calls_find(kind->raw_calls, ftrace->self, pattern);
    for (size_t slot = 0; slot < N_CALL_SLOTS; slot++) {
        const struct raw_call *call = &kind->raw_calls->slots[slot];
        kind->calls[slot] = (struct kind){call->tracepoint, call->event};
    }
    return status;
}

void ftrace_add_lane(struct ftrace *ftrace, struct lane *lane)
{
    g_ptr_array_add(ftrace->lanes, lane);
}

/* ---- Reading a record ------------------------------------------------------------------------ */

static inline bool pull(struct lane *lane)
{
    struct lookahead *ahead = lane->lookahead;
    if (G_LIKELY(!ahead || ahead->next == ahead->count))
        return lane->pull(lane);
    gsize size;
    lane->time = ahead->records[ahead->next].time;
    lane->missed = ahead->records[ahead->next].missed;
    lane->data = g_bytes_get_data(ahead->records[ahead->next++].data, &size);
    lane->size = (uint32_t)size;
    return true;
}

/* Copies the lane's record into a place of its lookahead. */
static void keep_record(struct ftrace *ftrace, struct lane *lane, guint place)
{
    if (!lane->lookahead)
        g_ptr_array_add(ftrace->lookaheads, lane->lookahead = g_new0(struct lookahead, 1));
    struct lookahead *ahead = lane->lookahead;
    g_bytes_unref(ahead->records[place].data);
    ahead->records[place].time = lane->time;
    ahead->records[place].missed = lane->missed;
    ahead->records[place].data = g_bytes_new(lane->data, lane->size);
}

static int64_t on_axis(const struct ftrace *ftrace, int64_t time)
{
    return MIN(CLAMP(time, 0, MAX_TIME) + ftrace->shift, MAX_TIME);
}

static int32_t tid_of(const struct ftrace *ftrace, const struct lane *lane)
{
    return (int32_t)load_number(lane->data + TRACEPOINT_TID_OFFSET, sizeof(int32_t),
                                ftrace->swapped);
}

static struct kind *kind_of(struct ftrace *ftrace, const struct lane *lane)
{
    if (lane->size < TRACEPOINT_COMMON_SIZE)
        return NULL;
    uint32_t id = (uint32_t)load_number(lane->data, sizeof(uint16_t), ftrace->swapped);
    if (!ftrace_kind(ftrace, id) && ftrace->discover)
        ftrace->discover(ftrace->context, id);
    return ftrace_kind(ftrace, id);
}

/* NULL if the record ends before the field. */
static const struct tracepoint_field *field_of(const struct kind *kind, const struct lane *lane,
                                               const char *name)
{
    for (uint32_t i = 0; i < kind->tracepoint->n_fields; i++) {
        const struct tracepoint_field *field = &kind->tracepoint->fields[i];
        if (g_str_equal(field->declared.name, name))
            return field->offset < lane->size ? field : NULL;
    }
    return NULL;
}

static int64_t number_in(const struct kind *kind, const struct lane *lane, const char *name,
                         int64_t fallback)
{
    const struct tracepoint_field *field = field_of(kind, lane, name);
    if (!field || field->shape != TRACEPOINT_NUMBER)
        return fallback;
    return tracepoint_decode(field, lane->data, lane->size, NULL).as.i;
}

/* ---- Threads and stacks ---------------------------------------------------------------------- */

static struct ftrace_thread *thread_of(struct ftrace *ftrace, const struct lane *lane)
{
    return (struct ftrace_thread *)threads_get(&ftrace->threads, tid_of(ftrace, lane));
}

/* Trace buffers do not tell of it. A thread that has gone keeps the one that it was last seen in,
 * or else its parent's. */
static const char *cgroup_of(struct ftrace *ftrace, struct ftrace_thread *thread)
{
    if (G_LIKELY(!ftrace->reads_cgroups) ||
        (thread->cgroup_read && ftrace->now - thread->cgroup_read < PROC_LIFETIME))
        return thread->cgroup;
    thread->cgroup_read = ftrace->now;
    char *cgroup = threads_read_cgroup(thread->common.tid);
    if (cgroup) {
        g_free(thread->cgroup);
        thread->cgroup = cgroup;
    }
    return thread->cgroup;
}

static void take_new_task(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane)
{
    struct thread parent = thread_of(ftrace, lane)->common;
    char *cgroup = g_strdup(cgroup_of(ftrace, thread_of(ftrace, lane)));
    int32_t tid = (int32_t)number_in(kind, lane, "pid", parent.tid);
    int32_t pid = number_in(kind, lane, "clone_flags", 0) & CLONE_THREAD ? parent.pid : tid;
    threads_fork(&ftrace->threads, parent.pid, parent.tid, pid, tid);
    ((struct ftrace_thread *)threads_get(&ftrace->threads, tid))->cgroup = cgroup;
    if (ftrace->threads.live) {
        pav_symbolizer_set_time(ftrace->symbols, lane->time);
        pav_symbolizer_fork(ftrace->symbols, parent.pid, pid);
    }
}

static void take_rename(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane)
{
    const struct tracepoint_field *field = field_of(kind, lane, "newcomm");
    if (!field || field->shape != TRACEPOINT_ARRAY)
        return;
    g_autofree char *comm = g_strndup((const char *)lane->data + field->offset,
                                      MIN(field->size, lane->size - field->offset));
    int32_t tid = (int32_t)number_in(kind, lane, "pid", tid_of(ftrace, lane));
    threads_rename(&ftrace->threads, threads_get(&ftrace->threads, tid)->pid, tid, comm, false);
}

/* The thread has its new name by now. */
static void take_exec(struct ftrace *ftrace, const struct lane *lane)
{
    struct ftrace_thread *thread = thread_of(ftrace, lane);
    struct thread renamed = thread->common;
    threads_rename(&ftrace->threads, renamed.pid, renamed.tid, renamed.comm, true);
    thread->maps_read = thread->cgroup_read = 0;
    if (ftrace->reads_maps) {
        batch_flush(ftrace->batch); /* Its stacks need the old mappings. */
        pav_symbolizer_set_time(ftrace->symbols, lane->time);
        pav_symbolizer_exec(ftrace->symbols, renamed.pid);
    }
    ftrace->awaits_exec = false;
}

static void take_exit(struct ftrace *ftrace, const struct lane *lane)
{
    struct thread thread = thread_of(ftrace, lane)->common;
    if (ftrace->reads_maps && thread.tid == thread.pid) {
        pav_symbolizer_set_time(ftrace->symbols, lane->time);
        pav_symbolizer_exit(ftrace->symbols, thread.pid);
    }
    threads_exit(&ftrace->threads, thread.tid);
}

static void follow_threads(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane)
{
    if (kind->meaning == NEW_TASK)
        take_new_task(ftrace, kind, lane);
    else if (kind->meaning == RENAME)
        take_rename(ftrace, kind, lane);
    else if (kind->meaning == EXEC)
        take_exec(ftrace, lane);
    else if (kind->meaning == EXIT)
        take_exit(ftrace, lane);
}

static void refresh_maps(struct ftrace *ftrace, struct ftrace_thread *thread)
{
    if (thread->maps_read && ftrace->now - thread->maps_read < PROC_LIFETIME)
        return;
    thread->maps_read = ftrace->now;
    pav_symbolizer_set_time(ftrace->symbols, ftrace->now);
    pav_symbolizer_refresh_process(ftrace->symbols, thread->common.pid);
}

/* A kernel stack is declared to have eight entries, and is as long as its record. */
static void take_stack(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane)
{
    const struct tracepoint_field *caller = field_of(kind, lane, "caller");
    if (!caller)
        return;
    unsigned size = ftrace->long_size;
    uint64_t end_marker = UINT64_MAX >> (64 - 8 * size);
    uint64_t count = MIN((lane->size - caller->offset) / size,
                         (uint64_t)number_in(kind, lane, "size", INT64_MAX));
    batch_extend_chain(ftrace->batch,
                       kind->meaning == USER_STACK ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t address =
            load_number(lane->data + caller->offset + i * size, size, ftrace->swapped);
        if (!address || address == end_marker)
            break;
        batch_extend_chain(ftrace->batch, address);
    }
    if (kind->meaning == USER_STACK && ftrace->reads_maps)
        refresh_maps(ftrace, thread_of(ftrace, lane));
}

static bool is_stack(const struct kind *kind)
{
    return kind && (kind->meaning == KERNEL_STACK || kind->meaning == USER_STACK);
}

/* Takes the stack records that follow a row in its lane. Those that some rule wants as events are
 * put back. Returns whether the lane has more. */
static bool take_stacks(struct ftrace *ftrace, struct lane *lane, int32_t tid)
{
    guint n_kept = 0;
    bool has_more;
    for (int previous = PLAIN; (has_more = pull(lane));) {
        const struct kind *kind = kind_of(ftrace, lane);
        if (!is_stack(kind) || kind->meaning <= previous || lane->missed ||
            tid_of(ftrace, lane) != tid)
            break;
        take_stack(ftrace, kind, lane);
        ftrace->latest_stack = MAX(ftrace->latest_stack, on_axis(ftrace, lane->time));
        previous = kind->meaning;
        if (kind->event && kind->event->rows)
            keep_record(ftrace, lane, n_kept++);
    }
    if (G_LIKELY(n_kept == 0))
        return has_more;
    if (has_more)
        keep_record(ftrace, lane, n_kept++);
    lane->lookahead->count = n_kept;
    lane->lookahead->next = 0;
    return pull(lane);
}

/* ---- Taking records in turn ------------------------------------------------------------------ */

/* Returns whether it has added one whose stack is wanted. */
static bool add_row(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane,
                    struct ftrace_thread *thread)
{
    if (!kind->event || !kind->event->rows || ftrace->awaits_exec ||
        (kind->admits && !kind->admits(kind->context, thread->common.tid, lane->data, lane->size)))
        return false;
    batch_add(ftrace->batch, kind, lane, &thread->common, cgroup_of(ftrace, thread));
    return kind->event->stacks && !is_stack(kind);
}

/* Likewise for all the rows that a record stands for. */
static bool add_rows(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane,
                     struct ftrace_thread *thread)
{
    /* Live, the kernel has done the choosing, except that it adds the switches to a thread. */
    bool is_chosen = ftrace->threads.live && kind->meaning != SWITCH;
    if (!is_chosen && !threads_is_selected(&ftrace->threads, thread->common.pid))
        return false;
    ftrace->saw_selected = true;
    batch_start_record(ftrace->batch, lane);
    bool needs_stack = add_row(ftrace, kind, lane, thread);
    int slot = kind->calls ? raw_calls_slot(kind->raw_calls, lane->data, lane->size) : -1;
    return (slot >= 0 && add_row(ftrace, &kind->calls[slot], lane, thread)) || needs_stack;
}

static void advance(struct ftrace *ftrace)
{
    batch_flush(ftrace->batch);
    if (ftrace->status == PAV_OK && ftrace->now > 0)
        ftrace->status = ftrace->self->host->advance(ftrace->self, ftrace->now);
}

static void report_loss(struct ftrace *ftrace, int64_t events)
{
    batch_flush(ftrace->batch);
    ftrace->self->host->lose(ftrace->self, ftrace->now, (uint64_t)MAX(events, 0));
    ftrace->next_void = threads_next_void(ftrace->now);
    ftrace->awaits_exec = false;
}

/* A lane whose next record follows a loss is in a gap from now until that record. */
static void note_gap(struct ftrace *ftrace, const struct lane *lane)
{
    if (G_LIKELY(!lane->missed) || ftrace->n_in_gap++ > 0 || ftrace->now == 0)
        return;
    advance(ftrace);
    report_loss(ftrace, 0);
}

/* Returns whether the lane has another record. */
static bool take_record(struct ftrace *ftrace, struct lane *lane)
{
    ftrace->now = MAX(ftrace->now, on_axis(ftrace, lane->time));
    if (G_UNLIKELY(ftrace->n_in_gap) && (lane->missed || ftrace->now > ftrace->next_void)) {
        report_loss(ftrace, lane->missed);
        ftrace->n_in_gap -= lane->missed != 0;
    }
    if (G_UNLIKELY(lane->take)) {
        batch_flush(ftrace->batch);
        lane->take(lane);
        return pull(lane);
    }
    struct kind *kind = kind_of(ftrace, lane);
    if (G_UNLIKELY(!kind)) {
        ftrace->bad_records++;
        return pull(lane);
    }
    kind->n_seen++;
    if (G_UNLIKELY(kind->meaning != PLAIN))
        follow_threads(ftrace, kind, lane);
    struct ftrace_thread *thread = thread_of(ftrace, lane);
    return add_rows(ftrace, kind, lane, thread) ? take_stacks(ftrace, lane, thread->common.tid)
                                                : pull(lane);
}

static void sink(GPtrArray *heap, guint at)
{
    struct lane **lanes = (struct lane **)heap->pdata;
    for (guint child; (child = 2 * at + 1) < heap->len; at = child) {
        if (child + 1 < heap->len && lanes[child + 1]->time < lanes[child]->time)
            child++;
        if (lanes[at]->time <= lanes[child]->time)
            return;
        struct lane *later = lanes[at];
        lanes[at] = lanes[child];
        lanes[child] = later;
    }
}

bool ftrace_peek(struct ftrace *ftrace, int64_t *time)
{
    GPtrArray *heap = ftrace->heap;
    for (guint i = 0; i < ftrace->lanes->len; i++) {
        struct lane *lane = ftrace->lanes->pdata[i];
        if (lane->queued || !pull(lane))
            continue;
        lane->queued = true;
        note_gap(ftrace, lane);
        g_ptr_array_add(heap, lane);
    }
    for (guint i = heap->len; i-- > 0;)
        sink(heap, i);
    if (heap->len)
        *time = ((const struct lane *)heap->pdata[0])->time;
    return heap->len;
}

int32_t ftrace_release(struct ftrace *ftrace, int64_t horizon)
{
    GPtrArray *heap = ftrace->heap;
    int64_t first;
    ftrace_peek(ftrace, &first);
    if (ftrace->threads.live)
        pav_symbolizer_tick(ftrace->symbols);
    /* A live source emits what it has captured, even when the run is ending. */
    while (heap->len && (ftrace->status == PAV_OK || ftrace->threads.live)) {
        struct lane *lane = heap->pdata[0];
        if (lane->time > horizon)
            break;
        lane->queued = take_record(ftrace, lane);
        if (lane->queued)
            note_gap(ftrace, lane);
        else
            g_ptr_array_remove_index_fast(heap, 0);
        sink(heap, 0);
    }
    batch_flush(ftrace->batch);
    /* The source is about to advance into the gap. */
    if (ftrace->n_in_gap && ftrace->status == PAV_OK) {
        ftrace->now = MAX(ftrace->now, on_axis(ftrace, horizon));
        report_loss(ftrace, 0);
    }
    return ftrace->status;
}

int32_t ftrace_replay(struct ftrace *ftrace)
{
    if (ftrace_release(ftrace, INT64_MAX) != PAV_OK)
        return ftrace->status;
    ftrace->now = MAX(ftrace->now, ftrace->latest_stack);
    advance(ftrace);
    return ftrace->status;
}
