/* Stacks from samples, from twins, and from samples taken later in the same system call. */
#include "stacks.h"

#include <stdatomic.h>

struct waiting_twin {
    const uint8_t *record;
    struct block *block;
};

struct promise {
    struct pav_stack stack;
    _Atomic(struct pav_stack *) kept;
};

static struct pav_stack *stack_of(struct stream *stream, const struct channel *channel,
                                  const uint8_t *record, bool walk_now)
{
    struct sample sample;
    sample_parse(&sample, record, &channel->attr, &channel->layout);
    sample.capture.at_entry = channel->at_entry;
    sample.capture.walk_now = walk_now;
    return symbols_stack(stream->symbols, &sample.capture);
}

struct pav_stack *stream_stack(struct stream *stream, const struct channel *channel,
                               const uint8_t *record)
{
    return stack_of(stream, channel, record, false);
}

/* A live source has rings to empty, and no time to read binaries. */
struct pav_stack *stream_sure_stack(struct stream *stream, const struct channel *channel,
                                    const uint8_t *record)
{
    return stack_of(stream, channel, record, !stream->threads.live);
}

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

void stacks_take_twin(struct stream *stream, struct channel *twin, const uint8_t *record,
                      struct block *block)
{
    struct waiting_twin *waiting = waiting_on(twin, load_u32(record + twin->layout.cpu));
    if (waiting->block != block) {
        rows_flush(stream);
        clear_waiting(waiting);
        waiting->block = block_ref(block);
    }
    waiting->record = record;
}

/* The kernel writes a twin just before its row. If that row was lost, no other gets it. */
static const uint8_t *claim_twin(const struct channel *channel, const uint8_t *record)
{
    struct channel *twin = channel->partner;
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

void stacks_add_row(struct stream *stream, struct channel *channel, const uint8_t *record)
{
    const uint8_t *twin = channel->partner ? claim_twin(channel, record) : NULL;
    if (channel->admits && is_bookkeeping(channel, record))
        return;
    if (channel->opens_call || channel->closes_call) {
        struct stream_thread *thread = stream_thread(stream, tid_of(channel, record));
        stacks_close_call(thread);
        if (channel->opens_call && !twin)
            thread->call.row = rows_serial(&stream->rows, stream->rows.count);
    }
    rows_add(stream, channel, record, twin);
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

struct pav_stack *stacks_promise(struct stream *stream, const struct channel *channel,
                                 const uint8_t *record, uint64_t serial)
{
    struct promise *promise = g_atomic_rc_box_new0(struct promise);
    promise->stack = (struct pav_stack){.size = sizeof promise->stack,
                                        .flags = PAV_STACK_STAND_IN,
                                        .resolve = resolve_promise,
                                        .release = release_promise};
    struct stream_thread *thread = stream_thread(stream, tid_of(channel, record));
    if (thread->call.row == serial)
        thread->call.promises =
            g_slist_prepend(thread->call.promises, g_atomic_rc_box_acquire(promise));
    return &promise->stack;
}

void stacks_take_rescue(struct stream *stream, const struct channel *rescue, const uint8_t *record)
{
    struct stream_thread *thread = stream_thread(stream, tid_of(rescue, record));
    if (thread->call.row <= stream->void_row)
        return;
    rows_flush(stream); /* Whoever wants the entry's stack asks for it now. */
    for (const GSList *link = thread->call.promises; link; link = link->next)
        atomic_store(&((struct promise *)link->data)->kept, stream_stack(stream, rescue, record));
    stacks_close_call(thread);
}

void stacks_close_call(struct stream_thread *thread)
{
    thread->call.row = 0;
    while (thread->call.promises) {
        release_promise(thread->call.promises->data);
        thread->call.promises = g_slist_delete_link(thread->call.promises, thread->call.promises);
    }
}
