#include "profiler.h"

#include "counters.h"
#include "tasks.h"

/* Each CPU's clock keeps its own phase, so running time may be this many periods ahead of the
 * samples without any having been dropped. */
enum { PERIODS_OF_SLACK = 3 };

enum activity {
    EXPECTED, /* Older than the stream, and not seen yet. */
    SPAWNED,  /* Its start has not been reported, since the spawning stack may still come. */
    RUNNING,
    WAITING,
};

struct life {
    int32_t pid;
    int32_t tid;
    int32_t parent_tid; /* 0 if unknown. */
    int32_t latest_child;
    enum activity activity;
    bool preempted;
    int64_t born;
    int64_t since;           /* Up to when it has been accounted for. */
    int64_t unsampled;       /* Running time that no sample has taken; negative if waits owe it. */
    struct pav_stack *stack; /* That which spawned it, or in which it blocks. */
    struct pav_stack *found_in; /* That in which an EXPECTED thread was found waiting. */
};

struct profiler {
    struct stream *stream;
    const struct profile_events *events;
    GHashTable *lives; /* By tid. */
    GPtrArray *notes;
    enum profiler_use uses[PROFILER_USES]; /* A channel's tag points at one of these. */

    int64_t period; /* Of the clock; 0 if there is none. */
    bool user_only; /* The clock's ticks in the kernel are dropped. */
    enum profiler_waits waits;
    bool has_blocking_stacks;
    bool machine_wide;
    bool has_begun;
    int64_t beginning;
};

/* ---- Rows ------------------------------------------------------------------------------------ */

static void drop_stack(struct pav_stack *stack)
{
    if (stack)
        stack->release(stack);
}

static void emit(struct profiler *profiler, enum profile_kind kind, const struct life *life,
                 struct pav_value first, struct pav_value second, struct pav_stack *stack)
{
    struct stream *stream = profiler->stream;
    const char *comm = threads_get(&stream->threads, life->tid)->comm;
    struct pav_value values[PROFILE_MAX_FIELDS] = {pav_int(life->pid), pav_int(life->tid),
                                                   pav_text(*comm ? comm : NULL), first, second};
    if (profiler->events->recording && (kind == PROFILE_ON_CPU || kind == PROFILE_OFF_CPU))
        values[profiler->events->of_kind[kind]->n_fields - 1] =
            pav_int(profiler->events->recording);
    rows_add_values(&stream->rows, profiler->events->of_kind[kind], stream->now, values, stack);
}

static struct pav_stack *stack_for(struct profiler *profiler, enum profile_kind kind,
                                   const struct moment *moment)
{
    /* It is all but sure to be resolved, but a live source has rings to empty meanwhile. */
    const struct stream *stream = profiler->stream;
    return profile_events_need_stacks(profiler->events, kind)
               ? tasks_stack(stream->symbols, moment->channel, moment->record,
                             !stream->threads.live)
               : NULL;
}

/* A stack of one frame that is no function. */
struct label {
    struct pav_stack stack;
    struct pav_frame frame;
    const struct pav_frame *list[1];
    struct pav_frames frames;
};

static const struct pav_frames *resolve_label(struct pav_stack *stack)
{
    return &((struct label *)stack)->frames;
}

static void release_label(struct pav_stack *stack)
{
    g_free(stack);
}

static struct pav_stack *label_new(const char *name, uint32_t flags, const char *note)
{
    struct label *label = g_new(struct label, 1);
    *label = (struct label){
        .stack = {sizeof label->stack, sizeof *label, resolve_label, release_label},
        .frame = {.size = sizeof label->frame, .flags = flags, .function = name},
        .list = {&label->frame},
        .frames = {.size = sizeof label->frames, .frames = label->list, .count = 1, .note = note},
    };
    return &label->stack;
}

/* ---- A thread's life ------------------------------------------------------------------------- */

static void life_free(void *pointer)
{
    struct life *life = pointer;
    drop_stack(life->stack);
    drop_stack(life->found_in);
    g_free(life);
}

static struct life *find_life(const struct profiler *profiler, int32_t tid)
{
    return g_hash_table_lookup(profiler->lives, GINT_TO_POINTER(tid));
}

static struct life *add_life(struct profiler *profiler, int32_t pid, int32_t tid,
                             enum activity activity)
{
    struct life *life = g_new(struct life, 1);
    int64_t now = profiler->stream->now;
    *life = (struct life){.pid = pid, .tid = tid, .activity = activity, .born = now, .since = now};
    g_hash_table_insert(profiler->lives, GINT_TO_POINTER(tid), life);
    return life;
}

/* Reports a thread's start, unless that has been done. An old thread has been doing `so_far` since
 * the beginning; a new one has been waiting for its first turn. */
static void announce(struct profiler *profiler, struct life *life, enum activity so_far)
{
    if (life->activity != EXPECTED && life->activity != SPAWNED)
        return;
    if (life->activity == EXPECTED)
        life->born = life->since = MAX(life->born, profiler->beginning);
    life->activity = life->activity == EXPECTED ? so_far : WAITING;
    emit(profiler, PROFILE_THREAD_START, life,
         life->parent_tid ? pav_int(life->parent_tid) : pav_none(), pav_none(),
         g_steal_pointer(&life->stack));
    if (life->parent_tid)
        life->stack = label_new("[starting]", 0, NULL);
    else if (life->activity == WAITING)
        life->stack = g_steal_pointer(&life->found_in);
}

/* Accounts for the time up to now, when the thread is known to be on a CPU. */
static void catch_up(struct profiler *profiler, struct life *life)
{
    announce(profiler, life, RUNNING);
    int64_t elapsed = profiler->stream->now - life->since;
    if (profiler->waits != PROFILER_NO_WAITS) {
        int64_t ran = life->activity == RUNNING ? elapsed : CLAMP(-life->unsampled, 0, elapsed);
        life->unsampled += ran;
        if (elapsed > ran)
            emit(profiler, PROFILE_OFF_CPU, life, pav_int(elapsed - ran), pav_bool(life->preempted),
                 g_steal_pointer(&life->stack));
    }
    if (life->activity == WAITING)
        drop_stack(g_steal_pointer(&life->stack));
    life->activity = RUNNING;
    life->preempted = false;
    life->since = profiler->stream->now;
}

static void report_unsampled(struct profiler *profiler, struct life *life, int64_t duration,
                             bool was_dropped)
{
    life->unsampled -= duration;
    emit(profiler, PROFILE_ON_CPU, life, pav_int(duration), pav_none(),
         was_dropped && profiler->user_only ? label_new("[kernel]", PAV_FRAME_KERNEL, NULL)
                                            : label_new("[unsampled]", 0, NULL));
}

static void report_dropped_ticks(struct profiler *profiler, struct life *life)
{
    if (life->unsampled > PERIODS_OF_SLACK * profiler->period)
        report_unsampled(profiler, life, life->unsampled - profiler->period, true);
}

static void end_life(struct profiler *profiler, struct life *life)
{
    catch_up(profiler, life);
    report_dropped_ticks(profiler, life);
    if (life->unsampled > 0)
        report_unsampled(profiler, life, life->unsampled, false);
    emit(profiler, PROFILE_THREAD_END, life, pav_int(profiler->stream->now - life->born),
         pav_none(), NULL);
}

/* The thread that caused a record; NULL for the idle task, and for one that has exited. */
static struct life *life_at(struct profiler *profiler, const struct moment *moment)
{
    struct life *life = find_life(profiler, moment->tid);
    if (life || moment->tid <= 0 || threads_get(&profiler->stream->threads, moment->tid)->exited)
        return life;
    return add_life(profiler, moment->pid, moment->tid, SPAWNED);
}

/* ---- Records --------------------------------------------------------------------------------- */

static uint64_t period_of(const struct moment *moment)
{
    const struct channel *channel = moment->channel;
    if (channel->layout.period)
        return load_u64(moment->record + channel->layout.period);
    return channel->attr.freq ? 1 : channel->attr.sample_period;
}

static void take_tick(struct profiler *profiler, struct life *life, const struct moment *moment)
{
    int64_t duration = profiler->period;
    if (profiler->waits == PROFILER_EXACT_WAITS)
        duration = MIN(duration, life->unsampled);
    if (profiler->waits != PROFILER_NO_WAITS) {
        life->unsampled -= duration;
        report_dropped_ticks(profiler, life);
    }
    if (duration > 0)
        emit(profiler, PROFILE_ON_CPU, life, pav_int(duration), pav_none(),
             stack_for(profiler, PROFILE_ON_CPU, moment));
}

static void take_sample(struct profiler *profiler, struct life *life, const struct moment *moment)
{
    enum profiler_use use = *(const enum profiler_use *)moment->channel->tag;
    if (use == PROFILER_BLOCKED) {
        if (life->activity == EXPECTED && !life->found_in)
            life->found_in = stack_for(profiler, PROFILE_OFF_CPU, moment);
        return;
    }
    /* A snapshot dates a call's start back from its end, which may put it just inside a wait. */
    if (use != PROFILER_FURTHER || profiler->waits != PROFILER_EXACT_WAITS ||
        life->activity != WAITING)
        catch_up(profiler, life);
    switch (use) {
    case PROFILER_CLOCK:
        take_tick(profiler, life, moment);
        break;
    case PROFILER_BLOCKING:
        drop_stack(life->stack);
        life->stack = stack_for(profiler, PROFILE_OFF_CPU, moment);
        if (profiler->waits == PROFILER_ESTIMATED_WAITS)
            life->activity = WAITING;
        break;
    case PROFILER_SPAWNING: {
        struct life *child = find_life(profiler, life->latest_child);
        if (child && child->activity == SPAWNED && !child->stack)
            child->stack = stack_for(profiler, PROFILE_THREAD_START, moment);
        break;
    }
    default:
        emit(profiler, PROFILE_SAMPLE, life, pav_text(moment->channel->event->name),
             pav_uint(period_of(moment)), stack_for(profiler, PROFILE_SAMPLE, moment));
    }
}

static void take_switch(struct profiler *profiler, struct life *life, uint16_t misc)
{
    bool leaves = misc & PERF_RECORD_MISC_SWITCH_OUT;
    announce(profiler, life, leaves ? RUNNING : WAITING);
    if (!leaves) {
        life->activity = WAITING; /* Even if the record that said so was lost. */
        catch_up(profiler, life);
        return;
    }
    catch_up(profiler, life);
    report_dropped_ticks(profiler, life);
    if (profiler->has_blocking_stacks && !life->stack)
        life->stack = label_new("[no stack]", 0, "waits came too fast for each to get its stack");
    life->activity = WAITING;
    life->preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
}

static void take_exit(struct profiler *profiler, int32_t tid)
{
    struct life *life = find_life(profiler, tid);
    if (life)
        end_life(profiler, life);
    g_hash_table_remove(profiler->lives, GINT_TO_POINTER(tid));
}

static void take_fork(struct profiler *profiler, const struct task_record *task)
{
    take_exit(profiler, task->tid); /* If the tid's last owner left unseen. */
    struct life *parent = find_life(profiler, task->parent_tid);
    if (parent) {
        catch_up(profiler, parent);
        parent->latest_child = task->tid;
    }
    if (threads_is_selected(&profiler->stream->threads, task->pid))
        add_life(profiler, task->pid, task->tid, SPAWNED)->parent_tid = task->parent_tid;
}

static void begin(struct profiler *profiler)
{
    if (profiler->has_begun || !profiler->stream->started)
        return;
    profiler->has_begun = true;
    profiler->beginning = profiler->stream->now;
    for (guint i = 0; i < profiler->notes->len; i++) {
        struct pav_value message = pav_text(profiler->notes->pdata[i]);
        rows_add_values(&profiler->stream->rows, profiler->events->of_kind[PROFILE_NOTE],
                        profiler->beginning, &message, NULL);
    }
}

static void take_record(void *context, const struct moment *moment)
{
    struct profiler *profiler = context;
    uint32_t type = record_type(moment->record);
    struct task_record task;
    bool is_task = (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) &&
                   task_record_parse(&task, moment->record);
    begin(profiler);
    if (!profiler->has_begun) { /* perf makes up records for the threads that it found. */
        if (is_task)
            profiler_expect_thread(profiler, task.pid, task.tid);
        return;
    }

    bool is_switch = type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
    bool is_own =
        is_switch || type == PERF_RECORD_SAMPLE ||
        (type == PERF_RECORD_COMM && record_misc(moment->record) & PERF_RECORD_MISC_COMM_EXEC);
    struct life *life = is_own ? life_at(profiler, moment) : NULL;
    profiler->machine_wide |= type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (is_task && type == PERF_RECORD_FORK)
        take_fork(profiler, &task);
    else if (is_task)
        take_exit(profiler, task.tid);
    else if (life && is_switch)
        take_switch(profiler, life, record_misc(moment->record));
    else if (life && type == PERF_RECORD_SAMPLE)
        take_sample(profiler, life, moment);
    else if (life)
        catch_up(profiler, life);
}

static int compare_lives(const void *one, const void *other)
{
    const struct life *a = one;
    const struct life *b = other;
    return (a->tid > b->tid) - (a->tid < b->tid);
}

/* At the end, every wait that is still open is counted. */
static void reach(void *context, int64_t time, bool last)
{
    struct profiler *profiler = context;
    begin(profiler);
    if (!last || !profiler->has_begun)
        return;
    g_autoptr(GList) lives = g_list_sort(g_hash_table_get_values(profiler->lives), compare_lives);
    for (const GList *link = lives; link; link = link->next) {
        struct life *life = link->data;
        bool is_bystander = profiler->waits != PROFILER_EXACT_WAITS || profiler->machine_wide ||
                            !threads_is_selected(&profiler->stream->threads, life->pid);
        if (life->activity == EXPECTED && is_bystander)
            continue;
        announce(profiler, life, WAITING);
        end_life(profiler, life);
    }
    g_hash_table_remove_all(profiler->lives);
}

/* ---- Setting up ------------------------------------------------------------------------------ */

struct profiler *profiler_new(struct stream *stream, const struct profile_events *events)
{
    struct profiler *profiler = g_new(struct profiler, 1);
    *profiler = (struct profiler){
        .stream = stream,
        .events = events,
        .lives = g_hash_table_new_full(NULL, NULL, NULL, life_free),
        .notes = g_ptr_array_new(),
        .uses = {PROFILER_CLOCK, PROFILER_BLOCKING, PROFILER_BLOCKED, PROFILER_SPAWNING,
                 PROFILER_FURTHER},
    };
    stream->observer = (struct observer){profiler, take_record, reach};
    return profiler;
}

void profiler_free(struct profiler *profiler)
{
    if (!profiler)
        return;
    g_hash_table_unref(profiler->lives);
    g_ptr_array_unref(profiler->notes);
    g_free(profiler);
}

void profiler_use(struct profiler *profiler, struct channel *channel, enum profiler_use use)
{
    const struct perf_event_attr *attr = &channel->attr;
    channel->tag = &profiler->uses[use];
    profiler->has_blocking_stacks |= use == PROFILER_BLOCKING;
    if (use != PROFILER_CLOCK)
        return;
    profiler->period = counter_time_period(attr);
    profiler->user_only = attr->exclude_kernel;
}

void profiler_set_waits(struct profiler *profiler, enum profiler_waits waits)
{
    profiler->waits = waits;
}

void profiler_expect_thread(struct profiler *profiler, int32_t pid, int32_t tid)
{
    if (tid > 0 && !find_life(profiler, tid))
        add_life(profiler, pid, tid, EXPECTED)->born =
            profiler->has_begun ? profiler->stream->now : 0;
}

void profiler_note(struct profiler *profiler, const char *message)
{
    g_ptr_array_add(profiler->notes, (char *)message);
    pav_log(profiler->stream->self, PAV_LOG_SUMMARY, "%s", message);
}
