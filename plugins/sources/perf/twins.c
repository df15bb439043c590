/* Stacks from twins, and from samples taken later in the same system call. */
#include "twins.h"

#include <stdatomic.h>

#include "common/perf/tasks.h"

struct waiting_twin {
    const uint8_t *record;
    struct block *block;
};

struct promise {
    struct pav_stack stack;
    _Atomic(struct pav_stack *) kept;
};

/* Live channels all sample the thread and the CPU. */
static int32_t tid_of(const struct channel *channel, const uint8_t *record)
{
    return (int32_t)load_u32(record + channel->layout.pid + sizeof(int32_t));
}

static void clear_waiting(void *data)
{
    struct waiting_twin *waiting = data;
    g_clear_pointer(&waiting->block, block_unref);
    waiting->record = NULL;
}

static struct waiting_twin *waiting_on(struct channel *twin, uint32_t cpu)
{
    if (!twin->waiting) {
        twin->waiting = g_array_new(FALSE, TRUE, sizeof(struct waiting_twin));
        g_array_set_clear_func(twin->waiting, clear_waiting);
    }
    if (cpu >= twin->waiting->len)
        g_array_set_size(twin->waiting, cpu + 1);
    return &g_array_index(twin->waiting, struct waiting_twin, cpu);
}

void twins_keep(struct stream *stream, const struct moment *moment, struct block *block)
{
    struct waiting_twin *waiting = waiting_on(moment->channel, moment->cpu);
    if (waiting->block != block) {
        rows_flush(&stream->rows);
        clear_waiting(waiting);
        waiting->block = block_ref(block);
    }
    waiting->record = moment->record;
}

/* The kernel writes a twin just before its row. If that row was lost, no other gets it. */
static const uint8_t *claim_twin(const struct channel *channel, struct channel *twin,
                                 const uint8_t *record)
{
    if (!twin)
        return NULL;
    struct waiting_twin *waiting = waiting_on(twin, load_u32(record + channel->layout.cpu));
    const uint8_t *claimed = g_steal_pointer(&waiting->record);
    if (!claimed || tid_of(twin, claimed) != tid_of(channel, record))
        return NULL;
    uint32_t size, twin_size;
    const uint8_t *raw = sample_raw(record, &channel->attr, &channel->layout, &size);
    const uint8_t *twin_raw = sample_raw(claimed, &twin->attr, &twin->layout, &twin_size);
    return raw && twin_raw && size == twin_size && memcmp(raw, twin_raw, size) == 0 ? claimed
                                                                                    : NULL;
}

static bool is_bookkeeping(const struct channel *channel, const uint8_t *record)
{
    uint32_t size;
    const uint8_t *raw = sample_raw(record, &channel->attr, &channel->layout, &size);
    return !raw || !channel->admits(channel->admits_context, tid_of(channel, record), raw, size);
}

/* The tracepoints of syscalls:* leave out 32-bit programs, whose numbers mean other calls. */
static struct channel *call_of(const struct channel *raw, const uint8_t *record)
{
    struct sample sample;
    sample_parse(&sample, record, &raw->attr, &raw->layout);
    return sample.capture.registers ? channel_of_call(raw, record) : NULL;
}

void twins_add_row(struct stream *stream, const struct moment *moment)
{
    struct channel *channel = moment->channel;
    const uint8_t *record = moment->record;
    const uint8_t *twin = claim_twin(channel, channel->partner, record);
    const uint8_t *second = claim_twin(channel, channel->second_twin, record);
    twin = twin ? twin : second;
    if (channel->admits && is_bookkeeping(channel, record))
        return;
    if (channel->calls && !(channel = call_of(channel, record)))
        return;
    if (channel->may_be_open)
        live_thread(stream, moment->tid)
            ->latest_entries[tracepoint_is_raw_call(channel->tracepoint)] = channel->event;
    if (channel->opens_call || channel->closes_call) {
        struct live_thread *thread = live_thread(stream, moment->tid);
        twins_close_call(thread);
        if (channel->opens_call && !twin)
            thread->call.row = rows_next_serial(&stream->rows);
    }
    rows_add(&stream->rows, channel, record, twin, stream->now);
}

static const struct pav_frames *resolve_promise(struct pav_stack *stack)
{
    static const struct pav_frames lost = {.size = sizeof lost, .flags = PAV_FRAMES_LOST};
    struct pav_stack *kept = atomic_load(&((struct promise *)stack)->kept);
    return kept ? kept->resolve(kept) : &lost;
}

static void clear_promise(void *data)
{
    struct pav_stack *kept = atomic_load(&((struct promise *)data)->kept);
    if (kept)
        kept->release(kept);
}

static void release_promise(struct pav_stack *stack)
{
    g_atomic_rc_box_release_full(stack, clear_promise);
}

struct pav_stack *twins_promise(void *stream, const struct row_sample *sample, uint64_t serial)
{
    struct promise *promise = g_atomic_rc_box_new0(struct promise);
    promise->stack = (struct pav_stack){.size = sizeof promise->stack,
                                        .flags = PAV_STACK_STAND_IN,
                                        .resolve = resolve_promise,
                                        .release = release_promise};
    struct live_thread *thread = live_thread(stream, tid_of(sample->channel, sample->record));
    if (thread->call.row == serial)
        thread->call.promises =
            g_slist_prepend(thread->call.promises, g_atomic_rc_box_acquire(promise));
    return &promise->stack;
}

void twins_take_rescue(struct stream *stream, const struct moment *moment)
{
    struct live_thread *thread = live_thread(stream, moment->tid);
    if (thread->call.row <= stream->rows.n_before_loss)
        return;
    rows_flush(&stream->rows); /* Whoever wants the entry's stack asks for it now. */
    for (const GSList *link = thread->call.promises; link; link = link->next)
        atomic_store(&((struct promise *)link->data)->kept,
                     tasks_stack(stream->symbols, moment->channel, moment->record, false));
    twins_close_call(thread);
}

void twins_close_call(struct live_thread *thread)
{
    thread->call.row = 0;
    while (thread->call.promises) {
        release_promise(thread->call.promises->data);
        thread->call.promises = g_slist_delete_link(thread->call.promises, thread->call.promises);
    }
}
