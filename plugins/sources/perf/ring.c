/* Maps a ring, and copies records out of it so that the kernel has the room back at once. */
#include "ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attr.h"

enum {
    MAX_WATERMARK = 1024 * 1024, /* So that records are read while they are still in the cache. */
    MAX_ROW_SIZE = 16 * 1024,    /* A tracepoint's record has at most 8 KiB. */
    STACKS_PER_SECOND = 4000,
    STACKS_IN_A_BURST = 8000,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The ring belongs to an idle event of our own, so that it outlives any thread of the target. */
struct ring *ring_open(enum ring_kind kind, int cpu, size_t size, bool is_prompt)
{
    struct ring ring = {.kind = kind, .size = page_size()};
    while (2 * ring.size <= size)
        ring.size *= 2;

    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr_exclude_kernel(&attr);
    attr.watermark = true;
    attr.wakeup_watermark = is_prompt ? 1 : MIN(ring.size / 4, MAX_WATERMARK);
    ring.fd = attr_open(&attr, getpid(), cpu, -1);
    if (ring.fd < 0)
        return NULL;
    void *memory =
        mmap(NULL, page_size() + ring.size, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
    if (memory == MAP_FAILED) {
        int cause = errno == EPERM ? ENOMEM : errno;
        close(ring.fd);
        errno = cause;
        return NULL;
    }
    ring.control = memory;
    ring.data = (uint8_t *)memory + page_size();
    return g_memdup2(&ring, sizeof ring);
}

void ring_close(struct ring *ring)
{
    munmap(ring->control, page_size() + ring->size);
    close(ring->fd);
    g_free(ring);
}

static void copy_out(const struct ring *ring, uint64_t position, uint8_t *to, size_t size)
{
    size_t offset = position & (ring->size - 1);
    size_t before_wrap = MIN(size, ring->size - offset);
    memcpy(to, ring->data + offset, before_wrap);
    memcpy(to + before_wrap, ring->data, size - before_wrap);
}

/* Hands the whole records at the start of a block to the order, and returns their size. An
 * interrupt may put a later record before an earlier one, which then starts another run. */
static size_t add_runs(struct ring *ring, struct stream *stream, struct block *block, size_t size)
{
    const uint8_t *end = block->bytes + size, *record = block->bytes, *run = record;
    int64_t run_time = 0;
    for (; end - record >= RECORD_HEADER_SIZE && record_size(record) >= RECORD_HEADER_SIZE &&
           record_size(record) <= end - record;
         record += record_size(record)) {
        int64_t time = stream_time_of(stream, record);
        time = time ? time : ring->scanned;
        if (G_UNLIKELY(ring->preview))
            ring->preview(ring->preview_context, record, time);
        /* A LOST record is stamped after the sample that follows it, so its own turn comes too late
         * to keep that sample out of a pair. */
        if (record_type(record) == PERF_RECORD_LOST && ring_holds_rows(ring->kind))
            gaps_add(&stream->gaps, (struct gap){ring->scanned, ring->scanned});
        if (time < ring->scanned && record != run) {
            order_add(&stream->order, block, run, record, run_time);
            run = record;
        }
        run_time = record == run ? time : run_time;
        ring->scanned = time;
    }
    if (record != run)
        order_add(&stream->order, block, run, record, run_time);
    return record - block->bytes;
}

/* Each of the two copies into a block what fits, and returns how much of the ring that was. */
static size_t drain_records(struct ring *ring, uint64_t tail, uint64_t head, struct stream *stream,
                            struct block *block)
{
    size_t size = MIN(head - tail, block->size);
    copy_out(ring, tail, block->bytes, size);
    return add_runs(ring, stream, block, size);
}

/* The kernel reserves the full size of a stack copy, of which most is often unused. `record` may
 * equal `to`. Returns the new size. */
static size_t copy_trimmed(struct stream *stream, const uint8_t *record, uint8_t *to)
{
    struct sample sample = {0};
    const struct origin *origin = record_type(record) == PERF_RECORD_SAMPLE
                                      ? channels_of_sample(&stream->channels, record)
                                      : NULL;
    if (origin)
        sample_parse(&sample, record, &origin->channel->attr, &origin->channel->layout);
    if (!sample.stack_copy) {
        memmove(to, record, record_size(record));
        return record_size(record);
    }
    uint64_t used = sample.capture.memory_size;
    uint64_t room = used - used % sizeof used + (used % sizeof used ? sizeof used : 0);
    size_t start = sample.stack_copy - record;
    size_t end = start + sizeof room + room;
    size_t tail = room ? end + sizeof used : end, tail_size = origin->channel->layout.cgroup;
    uint16_t size = tail + tail_size;
    const uint8_t *old_tail = record + record_size(record) - tail_size;
    memmove(to, record, end);
    memmove(to + tail, old_tail, tail_size);
    memcpy(to + start, &room, sizeof room);
    memcpy(to + end, &used, tail - end);
    memcpy(to + offsetof(struct perf_event_header, size), &size, sizeof size);
    return size;
}

static size_t drain_stacks(struct ring *ring, uint64_t tail, uint64_t head, struct stream *stream,
                           struct block *block)
{
    uint64_t position = tail;
    size_t filled = 0;
    while (position < head) {
        size_t offset = position & (ring->size - 1);
        const uint8_t *record = ring->data + offset;
        uint8_t *to = block->bytes + filled;
        size_t size = record_size(record);
        if (size > block->size - filled)
            break;
        if (offset + size > ring->size) {
            copy_out(ring, position, to, size);
            record = to;
        }
        filled += copy_trimmed(stream, record, to);
        position += size;
        ring->allowance--;
    }
    add_runs(ring, stream, block, filled);
    return position - tail;
}

/* A paused ring drops a sample before the kernel has copied its stack. */
static void ration(struct ring *ring)
{
    int64_t now = pav_now();
    ring->allowance += (double)(now - ring->refilled) * STACKS_PER_SECOND / PAV_SECOND;
    ring->allowance = MIN(ring->allowance, STACKS_IN_A_BURST);
    ring->refilled = now;
    if (ring->paused != (ring->allowance < 0)) {
        ring->paused = !ring->paused;
        ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, ring->paused);
    }
}

static uint64_t load_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Whether the kernel may have found no room for a row while the tail was where it was. */
static bool was_full(const struct ring *ring, uint64_t tail)
{
    if (!ring_holds_rows(ring->kind))
        return false;
    size_t largest = ring->kind == RING_ROWS ? MAX_ROW_SIZE : RECORD_MAX_SIZE;
    return load_head(ring) - tail > ring->size - MIN(largest, ring->size / 2);
}

void ring_drain(struct ring *ring, struct stream *stream)
{
    bool has_stacks = ring->kind != RING_ROWS && ring->kind != RING_TASKS;
    uint64_t head = load_head(ring);
    int64_t full_until = 0;
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        struct block *block = block_pool_take(&stream->pool);
        size_t taken = has_stacks ? drain_stacks(ring, tail, head, stream, block)
                                  : drain_records(ring, tail, head, stream, block);
        block_unref(block);
        uint64_t new_tail = taken ? tail + taken : head;
        __atomic_store_n(&ring->control->data_tail, new_tail, __ATOMIC_SEQ_CST);
        if (was_full(ring, tail))
            full_until = pav_now();
        tail = new_tail;
    }
    if (full_until)
        gaps_add(&stream->gaps, (struct gap){ring->scanned, full_until});
    if (ring->kind == RING_CALL_STACKS || ring->kind == RING_WAIT_STACKS)
        ration(ring);
}
