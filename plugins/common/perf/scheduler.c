#include "scheduler.h"

#include "counters.h"
#include "tasks.h"

enum {
    MAX_CPUS = 8192,
    TURNS_KEPT = 8,
    TRACE_FLAGS_OFFSET = 2, /* In a tracepoint's record. */
    TRACE_FLAG_HARDIRQ = 0x08,
    TASK_STATE_MASK = 0xff, /* The bits of prev_state that say why a thread sleeps. */
};

/* A stretch of time for which one thread had a CPU. */
struct turn {
    int64_t start, end;
    int32_t tid;
    char comm[COMM_SIZE];
};

struct cpu_turns {
    struct turn current;
    struct turn earlier[TURNS_KEPT];
    unsigned count;
};

struct life {
    int32_t pid, tid;
    bool is_waiting;
    bool is_reported;    /* As an open wait. */
    int64_t left, woken; /* When it left the CPU, and became runnable; 0 while it is blocked. */
    int64_t unreported;  /* The sum of short waits. */
    struct pav_stack *stack;
    struct turn successor; /* Who took the CPU, if it was preempted. */
};

struct scheduler {
    struct stream *stream;
    const struct timeline_events *events;
    struct scheduler_inputs inputs;
    GHashTable *lives; /* By tid. */
    GArray *cpus;
    uint64_t n_whole_turns, n_broken_turns;
    GStringChunk *texts;
    bool has_begun;
    int64_t swept;
};

/* ---- Rows ------------------------------------------------------------------------------------ */

static void emit(struct scheduler *scheduler, enum timeline_kind kind, int32_t pid, int32_t tid,
                 struct pav_value *values, struct pav_stack *stack)
{
    struct stream *stream = scheduler->stream;
    const char *comm = tid > 0 ? threads_get(&stream->threads, tid)->comm : "";
    values[TIMELINE_PID] = pav_int(pid);
    values[TIMELINE_TID] = pav_int(tid);
    values[TIMELINE_COMM] = pav_text(*comm ? comm : NULL);
    rows_add_values(&stream->rows, scheduler->events->of_kind[kind], stream->now, values, stack);
}

static struct pav_stack *stack_of(const struct scheduler *scheduler, const struct moment *moment)
{
    const struct stream *stream = scheduler->stream;
    return tasks_stack(stream->symbols, moment->channel, moment->record, !stream->threads.live);
}

/* The kernel also gives a wake-up to the thread that is woken, with the waker's memory. That of a
 * process which is not being watched is not looked at. */
static struct pav_stack *stack_of_waker(const struct scheduler *scheduler,
                                        const struct moment *moment)
{
    const struct stream *stream = scheduler->stream;
    if (!stream->threads.live ||
        g_hash_table_contains(scheduler->lives, GINT_TO_POINTER(moment->tid)))
        return stack_of(scheduler, moment);
    struct sample sample;
    sample_parse(&sample, moment->record, &moment->channel->attr, &moment->channel->layout);
    struct pav_capture kernel = {.size = sizeof kernel,
                                 .flags = PAV_CAPTURE_IN_KERNEL,
                                 .chain = sample.capture.chain,
                                 .chain_length = sample.capture.chain_length};
    return pav_symbolizer_stack(stream->symbols, &kernel);
}

static void drop_stack(struct life *life)
{
    if (life->stack)
        life->stack->release(life->stack);
    life->stack = NULL;
}

static void report_wait(struct scheduler *scheduler, struct life *life, int64_t weight,
                        uint32_t flags, const struct turn *behind)
{
    int64_t now = scheduler->stream->now;
    struct pav_value values[TIMELINE_MAX_FIELDS] = {
        [WAIT_DURATION] = pav_int(now - life->left),
        [WAIT_RUNNABLE] = pav_int(life->woken ? now - life->woken : 0),
        [WAIT_WEIGHT] = pav_int(weight),
        [WAIT_FLAGS] = pav_int(flags | (life->woken == life->left ? WAIT_PREEMPTED : 0)),
        [WAIT_BEHIND_TID] = pav_int(behind->tid),
        [WAIT_BEHIND_COMM] = pav_text(behind->comm),
    };
    emit(scheduler, TIMELINE_WAIT, life->pid, life->tid, values, g_steal_pointer(&life->stack));
}

static void report_open_wait(struct scheduler *scheduler, struct life *life)
{
    life->is_reported = true;
    report_wait(scheduler, life, scheduler->stream->now - life->left, WAIT_OPEN, &life->successor);
}

static void report_mark(struct scheduler *scheduler, int64_t complete_to)
{
    struct stream *stream = scheduler->stream;
    struct pav_value values[] = {[MARK_LAG] = pav_int(stream->now - complete_to),
                                 [MARK_LOST] = pav_int(0),
                                 [MARK_HAS_WAITS] =
                                     pav_int(scheduler_inputs_have_waits(&scheduler->inputs))};
    rows_add_values(&stream->rows, scheduler->events->of_kind[TIMELINE_MARK], stream->now, values,
                    NULL);
    scheduler->swept = stream->now;
}

/* ---- Who had the CPU ------------------------------------------------------------------------- */

static struct cpu_turns *turns_on(struct scheduler *scheduler, int32_t cpu)
{
    if (cpu < 0 || cpu >= MAX_CPUS)
        return NULL;
    if ((guint)cpu >= scheduler->cpus->len)
        g_array_set_size(scheduler->cpus, cpu + 1);
    return &g_array_index(scheduler->cpus, struct cpu_turns, cpu);
}

/* A recording of some threads lacks the switches between the others, so a turn counts only if both
 * of its ends were seen. */
static void note_turn(struct scheduler *scheduler, int32_t cpu, int32_t leaver, struct turn next)
{
    struct cpu_turns *turns = turns_on(scheduler, cpu);
    if (!turns)
        return;
    turns->current.end = next.start;
    if (turns->current.start && turns->current.tid == leaver) {
        turns->earlier[turns->count++ % TURNS_KEPT] = turns->current;
        scheduler->n_whole_turns++;
    } else if (turns->current.start) {
        scheduler->n_broken_turns++;
    }
    turns->current = next;
}

/* Whether the stream will tell when a thread that has been woken gets a CPU. */
static bool sees_returns(const struct scheduler *scheduler)
{
    return scheduler->inputs.has_switch_records ||
           scheduler->n_whole_turns > TURNS_KEPT * scheduler->n_broken_turns;
}

static const struct turn *find_longest_turn(struct scheduler *scheduler, const struct life *life,
                                            int32_t cpu)
{
    const struct cpu_turns *turns = turns_on(scheduler, cpu);
    const struct turn *longest = &life->successor;
    int64_t most = 0;
    for (unsigned i = 0; turns && life->woken && i < MIN(turns->count, TURNS_KEPT); i++) {
        const struct turn *turn = &turns->earlier[i];
        int64_t overlap = turn->end - MAX(turn->start, life->woken);
        if (overlap > most && turn->tid != life->tid) {
            most = overlap;
            longest = turn;
        }
    }
    return longest;
}

/* ---- A thread's life ------------------------------------------------------------------------- */

static void life_free(void *life)
{
    drop_stack(life);
    g_free(life);
}

static struct life *find_life(const struct scheduler *scheduler, int32_t tid)
{
    return g_hash_table_lookup(scheduler->lives, GINT_TO_POINTER(tid));
}

/* NULL for the idle task, and for a thread that has exited or is not wanted. */
static struct life *life_at(struct scheduler *scheduler, const struct moment *moment)
{
    struct threads *threads = &scheduler->stream->threads;
    struct life *life = find_life(scheduler, moment->tid);
    if (life || moment->tid <= 0 || !threads_is_selected(threads, moment->pid) ||
        threads_get(threads, moment->tid)->exited)
        return life;
    life = g_new(struct life, 1);
    *life = (struct life){moment->pid, moment->tid, .successor.tid = TIMELINE_NO_TID};
    g_hash_table_insert(scheduler->lives, GINT_TO_POINTER(moment->tid), life);
    return life;
}

static void begin_wait(struct scheduler *scheduler, struct life *life, bool is_preempted)
{
    life->is_waiting = true;
    life->left = scheduler->stream->now;
    life->woken = is_preempted ? life->left : 0;
    /* So that a replay never has to wait for the end of a wait. */
    if (!scheduler->stream->threads.live)
        report_open_wait(scheduler, life);
}

/* The time that a wait stands for, or 0 if it is left out. One that has no stack is a poor sample.
 */
static int64_t weigh(const struct scheduler *scheduler, struct life *life, int64_t length)
{
    if (length >= TIMELINE_LONG_WAIT || life->is_reported)
        return MAX(length, 1);
    life->unreported += length;
    if (life->unreported <
        TIMELINE_WAIT_PERIOD * (life->stack || !scheduler->inputs.blocking ? 1 : 2))
        return 0;
    int64_t weight = life->unreported;
    life->unreported = 0;
    return weight;
}

static void end_wait(struct scheduler *scheduler, struct life *life, int32_t cpu)
{
    if (!life || !life->is_waiting)
        return;
    int64_t weight = weigh(scheduler, life, scheduler->stream->now - life->left);
    if (weight > 0)
        report_wait(scheduler, life, weight, 0, find_longest_turn(scheduler, life, cpu));
    drop_stack(life);
    life->is_waiting = life->is_reported = false;
    life->successor = (struct turn){.tid = TIMELINE_NO_TID};
}

/* ---- Records --------------------------------------------------------------------------------- */

static struct pav_value read_field(struct scheduler *scheduler, const struct moment *moment,
                                   const struct tracepoint_field *field)
{
    uint32_t size;
    const struct channel *channel = moment->channel;
    const uint8_t *raw = sample_raw(moment->record, &channel->attr, &channel->layout, &size);
    struct pav_value value =
        raw ? tracepoint_decode(field, raw, size, scheduler->texts) : pav_none();
    struct pid_namespace *pids = &scheduler->stream->pids;
    if (!field->pid_use || pids->kind != NAMESPACE_NESTED || value.kind == PAV_NONE ||
        value.as.i <= 0)
        return value;
    /* Strangers are no news here, as they would be in a rule's events. */
    int32_t tid = threads_local_tid(pids->threads, (int32_t)value.as.i);
    return pav_int(tid ? tid : TIMELINE_NO_TID);
}

static int32_t read_tid(struct scheduler *scheduler, const struct moment *moment,
                        const struct tracepoint_field *field)
{
    struct pav_value tid = read_field(scheduler, moment, field);
    return pav_is_number(&tid) ? (int32_t)tid.as.i : TIMELINE_NO_TID;
}

static void take_switch(struct scheduler *scheduler, struct life *life, const struct moment *moment)
{
    const struct scheduling_event *event = &scheduler->inputs.switches;
    struct turn next = {scheduler->stream->now,
                        .tid = read_tid(scheduler, moment, event->next_tid)};
    struct pav_value comm = read_field(scheduler, moment, event->next_comm);
    g_strlcpy(next.comm, comm.kind == PAV_TEXT && next.tid > 0 ? comm.as.text : "",
              sizeof next.comm);
    g_string_chunk_clear(scheduler->texts);
    note_turn(scheduler, moment->cpu, read_tid(scheduler, moment, event->tid), next);

    bool is_preempted = !(read_field(scheduler, moment, event->state).as.u & TASK_STATE_MASK);
    if (life && is_preempted)
        life->successor = next;
    if (scheduler->inputs.has_switch_records)
        return;
    if (life)
        begin_wait(scheduler, life, is_preempted);
    end_wait(scheduler, find_life(scheduler, next.tid), moment->cpu);
}

static bool is_in_hard_interrupt(const struct moment *moment)
{
    uint32_t size;
    const struct channel *channel = moment->channel;
    const uint8_t *raw = sample_raw(moment->record, &channel->attr, &channel->layout, &size);
    return raw && size > TRACE_FLAGS_OFFSET && raw[TRACE_FLAGS_OFFSET] & TRACE_FLAG_HARDIRQ;
}

static void take_wakeup(struct scheduler *scheduler, const struct moment *moment)
{
    const struct stream *stream = scheduler->stream;
    struct life *woken =
        find_life(scheduler, read_tid(scheduler, moment, scheduler->inputs.wakeups.tid));
    if (!woken || !woken->is_waiting || woken->woken)
        return;
    woken->woken = stream->now;
    int64_t length = stream->now - woken->left;
    bool will_be_reported = woken->is_reported || length >= TIMELINE_LONG_WAIT ||
                            woken->unreported + length >= TIMELINE_WAIT_PERIOD;
    bool is_idle = moment->tid == 0 && stream->pids.kind != NAMESPACE_NESTED;
    struct pav_value values[TIMELINE_MAX_FIELDS] = {
        [WAKEUP_WOKEN_TID] = pav_int(woken->tid),
        [WAKEUP_INTERRUPT] = pav_int(is_idle || is_in_hard_interrupt(moment)),
    };
    if (will_be_reported)
        emit(scheduler, TIMELINE_WAKEUP, moment->pid, moment->tid, values,
             stack_of_waker(scheduler, moment));
    if (!sees_returns(scheduler))
        end_wait(scheduler, woken, moment->cpu);
}

/* Of a thread that has been heard of, the kernel's records say more. */
static void take_found(struct scheduler *scheduler, const struct moment *moment)
{
    struct life *life = find_life(scheduler, moment->tid) ? NULL : life_at(scheduler, moment);
    if (!life)
        return;
    life->stack = stack_of(scheduler, moment);
    begin_wait(scheduler, life, false);
}

static void take_sample(struct scheduler *scheduler, const struct moment *moment)
{
    const struct channel *channel = moment->channel;
    /* A wake-up also goes to the events of the thread that is woken, whoever wakes it. */
    bool may_be_stranger = channel == scheduler->inputs.wakeups.channel;
    struct life *life =
        may_be_stranger ? find_life(scheduler, moment->tid) : life_at(scheduler, moment);
    /* Without switch records, a thread's next sign of life may be all that shows it to be back. */
    if (!scheduler->inputs.has_switch_records)
        end_wait(scheduler, life, moment->cpu);

    if (life && channel == scheduler->inputs.blocking) {
        drop_stack(life);
        life->stack = stack_of(scheduler, moment);
    }
    if (channel == scheduler->inputs.switches.channel) {
        take_switch(scheduler, life, moment);
    } else if (channel == scheduler->inputs.wakeups.channel) {
        take_wakeup(scheduler, moment);
    } else if (life && channel == scheduler->inputs.clock) {
        struct pav_value values[TIMELINE_MAX_FIELDS] = {
            [SAMPLE_DURATION] = pav_int(counter_time_period(&channel->attr))};
        emit(scheduler, TIMELINE_SAMPLE, life->pid, life->tid, values, stack_of(scheduler, moment));
    }
}

static void take_switch_record(struct scheduler *scheduler, const struct moment *moment)
{
    struct life *life = life_at(scheduler, moment);
    uint16_t misc = record_misc(moment->record);
    if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
        end_wait(scheduler, life, moment->cpu);
    else if (life)
        begin_wait(scheduler, life, misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
}

static void begin(struct scheduler *scheduler)
{
    if (!scheduler->has_begun && scheduler->stream->started) {
        scheduler->has_begun = true;
        report_mark(scheduler, scheduler->stream->now);
    }
}

static void take_record(void *context, const struct moment *moment)
{
    struct scheduler *scheduler = context;
    uint32_t type = record_type(moment->record);
    struct task_record task;
    begin(scheduler);
    if (!scheduler->has_begun)
        return;
    if (type == PERF_RECORD_SAMPLE && moment->channel == scheduler->inputs.found) {
        take_found(scheduler, moment);
    } else if (type == PERF_RECORD_SAMPLE) {
        take_sample(scheduler, moment);
    } else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
        take_switch_record(scheduler, moment);
    } else if (type == PERF_RECORD_EXIT && task_record_parse(&task, moment->record)) {
        end_wait(scheduler, find_life(scheduler, task.tid), moment->cpu);
        g_hash_table_remove(scheduler->lives, GINT_TO_POINTER(task.tid));
    }
}

static void reach(void *context, int64_t time, bool last)
{
    struct scheduler *scheduler = context;
    begin(scheduler);
    if (!scheduler->stream->threads.live || !scheduler->has_begun ||
        (!last && time - scheduler->swept < TIMELINE_SWEEP_INTERVAL))
        return;
    int64_t complete_to = last ? time : scheduler->swept;
    GHashTableIter next;
    g_hash_table_iter_init(&next, scheduler->lives);
    for (struct life *life; g_hash_table_iter_next(&next, NULL, (void **)&life);)
        if (life->is_waiting && !life->is_reported && life->left <= complete_to)
            report_open_wait(scheduler, life);
    report_mark(scheduler, complete_to);
}

/* ---- Setting up ------------------------------------------------------------------------------ */

struct scheduler *scheduler_new(struct stream *stream, const struct timeline_events *events,
                                const struct scheduler_inputs *inputs)
{
    struct scheduler *scheduler = g_new(struct scheduler, 1);
    *scheduler = (struct scheduler){
        .stream = stream,
        .events = events,
        .inputs = *inputs,
        .lives = g_hash_table_new_full(NULL, NULL, NULL, life_free),
        .cpus = g_array_new(FALSE, TRUE, sizeof(struct cpu_turns)),
        .texts = g_string_chunk_new(COMM_SIZE),
    };
    stream->timeline = (struct observer){scheduler, take_record, reach};
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    g_hash_table_unref(scheduler->lives);
    g_array_unref(scheduler->cpus);
    g_string_chunk_free(scheduler->texts);
    g_free(scheduler);
}
