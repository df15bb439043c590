#include "recorder.h"

#include <bpf/bpf.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "attr.h"
#include "common/bpf/loader.h"
#include "common/probes/define.h"
#include "common/walkers/walkers.h"
#include "session.h"
#include "timeline-record.h"

#define CHANNEL_ID (UINT64_MAX - 16) /* The kernel counts its own up from 1. */

enum {
    /* So that a copy and the map's own header fit into a power of two. */
    MAP_OVERHEAD = 128,
    /* A sweep visits every thread of the machine, and may take only one part in this many of a CPU.
     */
    SWEEP_SHARE = 200,
};

/* The place in struct pt_regs of each register of a sample, in the order of its mask. */
#if defined(__x86_64__)
static const uint8_t register_places[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0};
enum { N_SAVED_REGISTERS = 20, SP_PLACE = 19, PC_PLACE = 16, IS_SUPPORTED = true };
#elif defined(__aarch64__)
static const uint8_t register_places[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                          11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                          22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
enum { N_SAVED_REGISTERS = 33, SP_PLACE = 31, PC_PLACE = 32, IS_SUPPORTED = true };
#else
static const uint8_t register_places[] = {0};
enum { N_SAVED_REGISTERS = 1, SP_PLACE = 0, PC_PLACE = 0, IS_SUPPORTED = false };
#endif

extern const struct ebpf_image timeline_bpf;

struct recorder {
    struct stream *stream;
    const struct timeline_events *events;
    struct channel *channel;
    struct walkers *walkers;
    int64_t period;
    uint32_t copy_size;

    struct bpf_object *object;
    GPtrArray *links;
    struct bpf_program *sweeper;
    struct ring_buffer *ring;
    int shared;

    struct block *block; /* That which is being filled, */
    size_t filled;
    size_t run_start; /* and its records that the order does not have yet. */
    int64_t run_time, latest;

    int64_t swept, next_sweep;
    int64_t mark_due, complete_to; /* The next mark; it is due once the sweep's records are out. */
    uint64_t lost, lost_reported;
};

/* ---- Rows ------------------------------------------------------------------------------------ */

/* A thread that has been waiting since before the run has left its stack as it was. */
static size_t read_stack(const struct recorder_record *record, void *copy, size_t size)
{
    struct iovec local = {copy, size};
    struct iovec remote = {GSIZE_TO_POINTER(record->registers[SP_PLACE]), size};
    ssize_t count = process_vm_readv(record->tid, &local, 1, &remote, 1, 0);
    return MAX(count, 0);
}

static struct pav_stack *stack_of(const struct recorder *recorder,
                                  const struct recorder_record *record)
{
    if (record->size < sizeof *record)
        return NULL;
    uint64_t registers[G_N_ELEMENTS(register_places)];
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
        registers[i] = record->registers[register_places[i]];
    bool is_64_bit = record->has_registers && record->registers[PC_PLACE] &&
                     (record->registers[SP_PLACE] | record->registers[PC_PLACE]) > UINT32_MAX;
    struct pav_capture capture = {
        .size = sizeof capture,
        .flags = record->chain_size ? PAV_CAPTURE_IN_KERNEL : 0,
        .pid = record->has_registers ? record->pid : 0,
        .tid = record->tid,
        .time = record->time,
        .chain = record->chain,
        .chain_length = record->chain_size / sizeof *record->chain,
        .register_mask = is_64_bit ? pav_capture_register_mask() : 0,
        .registers = is_64_bit ? registers : NULL,
        .memory = record + 1,
        .memory_size = record->copy_size,
    };
    g_autofree void *copy = record->was_found && is_64_bit ? g_malloc(recorder->copy_size) : NULL;
    int64_t taken = record->time - record->duration; /* A wait's stack is that of its start. */
    if (copy) {
        walkers_look(recorder->walkers, record->pid, record->tid, record->registers[SP_PLACE],
                     record->registers[PC_PLACE], taken);
        capture.memory = copy;
        capture.memory_size = read_stack(record, copy, recorder->copy_size);
    }
    walkers_join_requested(recorder->walkers, &capture, taken);
    return pav_symbolizer_stack(recorder->stream->symbols, &capture);
}

static void emit(struct recorder *recorder, enum timeline_kind kind, const struct pav_value *values,
                 const struct recorder_record *record)
{
    struct stream *stream = recorder->stream;
    const struct pav_event *event = recorder->events->of_kind[kind];
    rows_add_values(&stream->rows, event, stream->now, values,
                    record && event->stacks ? stack_of(recorder, record) : NULL);
}

static void emit_mark(struct recorder *recorder, int64_t complete_to)
{
    struct pav_value values[] = {[MARK_LAG] = pav_int(MAX(recorder->stream->now - complete_to, 0)),
                                 [MARK_LOST] =
                                     pav_int((int64_t)(recorder->lost - recorder->lost_reported)),
                                 [MARK_HAS_WAITS] = pav_int(true)};
    recorder->lost_reported = recorder->lost;
    recorder->mark_due = INT64_MAX;
    emit(recorder, TIMELINE_MARK, values, NULL);
}

static void reach(void *context, int64_t time, bool last)
{
    struct recorder *recorder = context;
    if (recorder->stream->started && (last || time >= recorder->mark_due))
        emit_mark(recorder, recorder->complete_to);
}

static struct pav_value comm_value(const char comm[COMM_SIZE])
{
    return (struct pav_value){PAV_TEXT, (uint32_t)strnlen(comm, COMM_SIZE), .as.text = comm};
}

static void take_record(void *context, const struct moment *moment)
{
    struct recorder *recorder = context;
    if (moment->channel != recorder->channel)
        return;
    reach(recorder, recorder->stream->now, false);
    const struct recorder_record *record = (const void *)moment->record;
    struct pav_value values[TIMELINE_MAX_FIELDS] = {pav_int(record->pid), pav_int(record->tid),
                                                    comm_value(record->comm)};
    if (record->kind == RECORDER_SAMPLE) {
        values[SAMPLE_DURATION] = pav_int(recorder->period);
        emit(recorder, TIMELINE_SAMPLE, values, record);
    } else if (record->kind == RECORDER_WAKEUP) {
        values[WAKEUP_WOKEN_TID] = pav_int(record->other_tid);
        values[WAKEUP_INTERRUPT] = pav_int(record->flags);
        emit(recorder, TIMELINE_WAKEUP, values, record);
    } else {
        /* A record that comes too late for its place is taken as of now. Its start stays true. */
        int64_t delay = recorder->stream->now - record->time;
        values[WAIT_DURATION] = pav_int(record->duration + delay);
        values[WAIT_RUNNABLE] = pav_int(record->runnable ? record->runnable + delay : 0);
        values[WAIT_WEIGHT] = pav_int(record->weight + delay);
        values[WAIT_FLAGS] = pav_int(record->flags);
        values[WAIT_BEHIND_TID] = pav_int(record->other_tid);
        values[WAIT_BEHIND_COMM] = comm_value(record->other_comm);
        emit(recorder, TIMELINE_WAIT, values, record);
    }
}

/* ---- From the ring into the order ------------------------------------------------------------ */

static void end_run(struct recorder *recorder)
{
    struct block *block = recorder->block;
    if (recorder->filled > recorder->run_start)
        order_add(&recorder->stream->order, block, block->bytes + recorder->run_start,
                  block->bytes + recorder->filled, recorder->run_time);
    recorder->run_start = recorder->filled;
}

static void end_block(struct recorder *recorder)
{
    if (recorder->block)
        end_run(recorder);
    g_clear_pointer(&recorder->block, block_unref);
    recorder->filled = recorder->run_start = 0;
}

static int copy_record(void *context, void *data, size_t size)
{
    struct recorder *recorder = context;
    const struct recorder_record *record = data;
    if (recorder->block && size > recorder->block->size - recorder->filled)
        end_block(recorder);
    if (!recorder->block)
        recorder->block = block_pool_take(&recorder->stream->pool);
    if (record->time < recorder->latest)
        end_run(recorder);
    if (recorder->filled == recorder->run_start)
        recorder->run_time = record->time;
    recorder->latest = record->time;
    memcpy(recorder->block->bytes + recorder->filled, data, size);
    recorder->filled += size;
    return 0;
}

static int64_t thread_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * PAV_SECOND + time.tv_nsec;
}

/* Has the waits reported that began by `begun_by` and are still open. */
static void sweep(struct recorder *recorder, int64_t begun_by)
{
    uint32_t key = RECORDER_BEGUN_BY;
    int64_t start = pav_now(), spent = -thread_time();
    bpf_map_update_elem(recorder->shared, &key, &begun_by, BPF_ANY);
    bool is_swept = ebpf_iterate(recorder->sweeper, NULL);
    spent += thread_time();

    key = RECORDER_LOST;
    bpf_map_lookup_elem(recorder->shared, &key, &recorder->lost);
    recorder->complete_to = is_swept ? begun_by : recorder->complete_to;
    recorder->mark_due = pav_now();
    recorder->swept = start;
    recorder->next_sweep = start + MAX(TIMELINE_SWEEP_INTERVAL, spent * SWEEP_SHARE);
}

static void empty_ring(struct recorder *recorder)
{
    ring_buffer__consume(recorder->ring);
    end_block(recorder);
}

void recorder_drain(struct recorder *recorder)
{
    if (!recorder || !recorder->ring)
        return;
    if (pav_now() >= recorder->next_sweep && recorder->mark_due == INT64_MAX)
        sweep(recorder, recorder->swept);
    empty_ring(recorder);
}

/* ---- The kernel's side ----------------------------------------------------------------------- */

static struct bpf_map *map_named(const struct recorder *recorder, const char *name)
{
    return bpf_object__find_map_by_name(recorder->object, name);
}

static bool load(struct recorder *recorder, const struct session *session, GError **error)
{
    if (!(recorder->object = ebpf_open(&timeline_bpf, error)))
        return false;
    struct recorder_settings settings = {CHANNEL_ID, recorder->copy_size,
                                         N_SAVED_REGISTERS * sizeof(uint64_t),
                                         SP_PLACE * sizeof(uint64_t)};
    if (bpf_map__set_initial_value(map_named(recorder, ".rodata"), &settings, sizeof settings) ||
        bpf_map__set_value_size(map_named(recorder, "copies"), recorder->copy_size) ||
        bpf_map__set_value_size(map_named(recorder, "empty_copy"), recorder->copy_size))
        return ebpf_fail(error, "set up the timeline");
    recorder->walkers = session->plan->walkers;
    walkers_share(recorder->walkers, recorder->object);
    return target_set_share(session->target, recorder->object, error) &&
           ebpf_load(recorder->object, error);
}

static bool start_clocks(struct recorder *recorder, const GArray *cpus, GError **error)
{
    const struct bpf_program *tick = bpf_object__find_program_by_name(recorder->object, "on_tick");
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    attr.sample_period = recorder->period;
    attr.exclude_idle = true;
    for (guint i = 0; i < cpus->len; i++) {
        int fd = attr_open(&attr, EVERY_THREAD, g_array_index(cpus, struct cpu, i).number, -1);
        struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(tick, fd);
        if (!link) {
            ebpf_fail(error, "sample the CPUs for the timeline");
            if (fd >= 0)
                close(fd);
            return false;
        }
        g_ptr_array_add(recorder->links, link); /* It has taken over the descriptor. */
    }
    return true;
}

bool recorder_start(struct recorder *recorder, const struct session *session, GError **error)
{
    if (!recorder)
        return true;
    if (!load(recorder, session, error))
        return false;
    recorder->shared = bpf_map__fd(map_named(recorder, "shared"));
    recorder->sweeper = bpf_object__find_program_by_name(recorder->object, "sweep");
    recorder->ring =
        ring_buffer__new(bpf_map__fd(map_named(recorder, "records")), copy_record, recorder, NULL);
    if (!recorder->ring)
        return ebpf_fail(error, "read the timeline");
    if (!ebpf_attach(recorder->object, recorder->links, error) ||
        !start_clocks(recorder, session->cpus, error))
        return false;
    walkers_serve_requests(recorder->walkers);
    recorder->swept = recorder->complete_to = recorder->mark_due = pav_now();
    return true;
}

static void detach(struct recorder *recorder)
{
    g_ptr_array_set_size(recorder->links, 0);
    g_clear_pointer(&recorder->ring, ring_buffer__free);
    g_clear_pointer(&recorder->object, bpf_object__close);
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder || !recorder->ring)
        return;
    sweep(recorder, pav_now());
    empty_ring(recorder);
    detach(recorder);
    struct pav_instance *self = recorder->stream->self;
    pav_count(self->host->counter(self, "lost-timeline-records"), recorder->lost);
}

struct recorder *recorder_new(struct stream *stream, const struct timeline_events *events,
                              uint32_t stack_size)
{
    if (!IS_SUPPORTED || !kernel_is_at_least("6.1")) /* For dynamic pointers. */
        return NULL;
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU};
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){
        .stream = stream,
        .events = events,
        .channel = channels_add(&stream->channels, &attr),
        .period = PAV_SECOND / pav_option_int(stream->self, "profile-frequency"),
        .copy_size = (stack_size - MAP_OVERHEAD) / sizeof(uint64_t) * sizeof(uint64_t),
        .links = ebpf_links_new(),
        .mark_due = INT64_MAX,
    };
    channels_add_id(&stream->channels, (struct origin){CHANNEL_ID, recorder->channel});
    stream->timeline = (struct observer){recorder, take_record, reach};
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    detach(recorder);
    g_ptr_array_unref(recorder->links);
    g_free(recorder);
}
