#include "common/ftrace/ftrace.h"

#include <linux/perf_event.h>
#include <sched.h>

#include "common/ftrace/batch.h"

/* Every record starts with a 16-bit type, two bytes of flags, and the thread's id. */
enum { TID_OFFSET = 4, COMMON_SIZE = 8 };

/* While one CPU's records are missing, open pairs are voided this often, since their ends may be
 * among those. A thread cannot leave its CPU and come back faster. */
#define VOID_INTERVAL (20 * PAV_MICROSECOND)
#define MAPS_LIFETIME (100 * PAV_MILLISECOND)
#define MAX_TIME (INT64_MAX / 2)

enum meaning { PLAIN, NEW_TASK, RENAME, EXEC, EXIT, KERNEL_STACK, USER_STACK, SWITCH, N_MEANINGS };

struct ftrace_thread {
    struct thread common;
    int64_t maps_read; /* When its process's mappings last came from /proc; 0 if never. */
};

struct ftrace *ftrace_new(struct pav_instance *self, bool live)
{
    struct ftrace *ftrace = g_new0(struct ftrace, 1);
    ftrace->self = self;
    ftrace->symbols = symbols_new(NULL, live);
    threads_init(&ftrace->threads, live, sizeof(struct ftrace_thread), g_free);
    ftrace->long_size = sizeof(long);
    ftrace->kinds = g_ptr_array_new_with_free_func(g_free);
    ftrace->lanes = g_ptr_array_new();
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
    g_ptr_array_unref(ftrace->lanes);
    g_ptr_array_unref(ftrace->kinds);
    threads_clear(&ftrace->threads);
    symbols_free(ftrace->symbols);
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

void ftrace_add_lane(struct ftrace *ftrace, struct lane *lane)
{
    g_ptr_array_add(ftrace->lanes, lane);
}

/* ---- Reading a record ------------------------------------------------------------------------ */

static int32_t tid_of(const struct ftrace *ftrace, const struct lane *lane)
{
    return (int32_t)load_number(lane->data + TID_OFFSET, sizeof(int32_t), ftrace->swapped);
}

static struct kind *kind_of(struct ftrace *ftrace, const struct lane *lane)
{
    if (lane->size < COMMON_SIZE)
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

static void take_new_task(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane)
{
    struct thread parent = thread_of(ftrace, lane)->common;
    int32_t tid = (int32_t)number_in(kind, lane, "pid", parent.tid);
    int32_t pid = number_in(kind, lane, "clone_flags", 0) & CLONE_THREAD ? parent.pid : tid;
    threads_fork(&ftrace->threads, parent.pid, parent.tid, pid, tid);
    /* Those that read /proc learn of the child at its first stack. */
    if (!ftrace->reads_maps && ftrace->threads.live)
        symbols_fork(ftrace->symbols, parent.pid, pid);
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
    thread->maps_read = 0;
    ftrace->awaits_exec = false;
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
        threads_exit(&ftrace->threads, tid_of(ftrace, lane));
}

static void refresh_maps(struct ftrace *ftrace, struct ftrace_thread *thread)
{
    if (thread->maps_read && ftrace->now - thread->maps_read < MAPS_LIFETIME)
        return;
    thread->maps_read = ftrace->now;
    symbols_read_process(ftrace->symbols, thread->common.pid);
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

/* Takes the stack records that follow a row in its lane. Returns whether the lane has more. */
static bool take_stacks(struct ftrace *ftrace, struct lane *lane, int32_t tid)
{
    for (int previous = PLAIN; lane->pull(lane);) {
        const struct kind *kind = kind_of(ftrace, lane);
        if (!kind || (kind->meaning != KERNEL_STACK && kind->meaning != USER_STACK) ||
            kind->meaning <= previous || lane->missed || tid_of(ftrace, lane) != tid)
            return true;
        take_stack(ftrace, kind, lane);
        previous = kind->meaning;
    }
    return false;
}

/* ---- Taking records in turn ------------------------------------------------------------------ */

static bool is_row(struct ftrace *ftrace, const struct kind *kind, const struct lane *lane,
                   const struct thread *thread)
{
    /* Live, the kernel has done the choosing, except that it adds the switches to a thread. */
    bool is_chosen = ftrace->threads.live && kind->meaning != SWITCH;
    if (!is_chosen && !threads_is_selected(&ftrace->threads, thread->pid))
        return false;
    ftrace->saw_selected = true;
    if (!kind->event || !kind->event->rows || ftrace->awaits_exec)
        return false;
    return !kind->admits || kind->admits(kind->context, thread->tid, lane->data, lane->size);
}

static void report_loss(struct ftrace *ftrace, struct lane *lane)
{
    if (!lane->missed && ftrace->now - ftrace->voided < VOID_INTERVAL)
        return;
    batch_flush(ftrace->batch);
    ftrace->self->host->lose(ftrace->self, ftrace->now, (uint64_t)MAX(lane->missed, 0));
    ftrace->voided = ftrace->now;
    ftrace->awaits_exec = false;
    ftrace->n_in_gap -= lane->missed != 0;
}

/* Returns whether the lane has another record. */
static bool take_record(struct ftrace *ftrace, struct lane *lane)
{
    ftrace->now = MAX(ftrace->now, MIN(CLAMP(lane->time, 0, MAX_TIME) + ftrace->shift, MAX_TIME));
    if (G_UNLIKELY(ftrace->n_in_gap))
        report_loss(ftrace, lane);
    if (G_UNLIKELY(lane->take)) {
        batch_flush(ftrace->batch);
        lane->take(lane);
        return lane->pull(lane);
    }
    struct kind *kind = kind_of(ftrace, lane);
    if (G_UNLIKELY(!kind)) {
        ftrace->bad_records++;
        return lane->pull(lane);
    }
    kind->n_seen++;
    if (G_UNLIKELY(kind->meaning != PLAIN))
        follow_threads(ftrace, kind, lane);
    const struct thread *thread = &thread_of(ftrace, lane)->common;
    if (!is_row(ftrace, kind, lane, thread))
        return lane->pull(lane);
    batch_add(ftrace->batch, kind, lane, thread);
    return kind->event->stacks ? take_stacks(ftrace, lane, thread->tid) : lane->pull(lane);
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
        if (lane->queued || !lane->pull(lane))
            continue;
        lane->queued = true;
        ftrace->n_in_gap += lane->missed != 0;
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
    /* A live source emits what it has captured, even when the run is ending. */
    while (heap->len && (ftrace->status == PAV_OK || ftrace->threads.live)) {
        struct lane *lane = heap->pdata[0];
        if (lane->time > horizon)
            break;
        lane->queued = take_record(ftrace, lane);
        if (lane->queued)
            ftrace->n_in_gap += lane->missed != 0;
        else
            g_ptr_array_remove_index_fast(heap, 0);
        sink(heap, 0);
    }
    batch_flush(ftrace->batch);
    return ftrace->status;
}
