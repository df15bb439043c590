#include "blocks.h"

enum { MOST_METADATA = 1 << 20, ACTIVITY_ID_SIZE = 16, COMPRESSED_HEADERS = 1 };

/* Which values a compressed header has; the others are as in the record before it. */
enum header_flags {
    HAS_METADATA = 0x01,
    HAS_SEQUENCE = 0x02,
    HAS_THREAD = 0x04,
    HAS_STACK = 0x08,
    HAS_ACTIVITY = 0x10, /* In version 6, a list of labels. */
    HAS_RELATED_ACTIVITY = 0x20,
    IS_SORTED = 0x40,
    HAS_SIZE = 0x80,
};

struct record_header {
    uint64_t metadata;
    uint64_t capture_thread;
    uint64_t thread;
    uint64_t ticks;
    uint64_t size;
    uint32_t sequence;
    uint32_t cpu;
    uint32_t stack;
    bool sorted;
};

struct record_reader {
    struct cursor in;
    bool compressed;
    bool is_v6;
    struct record_header header;
    struct cursor payload;
};

struct thread {
    uint64_t id;
    uint32_t sequence;
    uint64_t pid, tid; /* In version 6. */
};

void blocks_init(struct blocks *blocks, const struct nettrace_handlers *handlers, void *context)
{
    *blocks = (struct blocks){
        .handlers = handlers,
        .context = context,
        .metadata = g_ptr_array_new_with_free_func(metadata_free),
        .threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .addresses = g_byte_array_new(),
        .stack_ends = g_array_new(false, false, sizeof(guint)),
    };
}

void blocks_clear(struct blocks *blocks)
{
    g_ptr_array_unref(blocks->metadata);
    g_hash_table_unref(blocks->threads);
    g_byte_array_unref(blocks->addresses);
    g_array_unref(blocks->stack_ends);
}

/* ---- Records --------------------------------------------------------------------------------- */

static inline void read_compressed_header(struct cursor *in, struct record_header *header,
                                          bool is_v6)
{
    uint8_t flags = cursor_u8(in);
    if (flags & HAS_METADATA)
        header->metadata = cursor_leb128(in);
    if (flags & HAS_SEQUENCE) {
        header->sequence += (uint32_t)cursor_leb128(in);
        header->capture_thread = cursor_leb128(in);
        header->cpu = (uint32_t)cursor_leb128(in);
    }
    header->sequence += header->metadata != 0 || is_v6;
    if (flags & HAS_THREAD)
        header->thread = cursor_leb128(in);
    if (flags & HAS_STACK)
        header->stack = (uint32_t)cursor_leb128(in);
    header->ticks += cursor_leb128(in);
    if (flags & HAS_ACTIVITY && is_v6)
        cursor_leb128(in);
    else if (flags & HAS_ACTIVITY)
        cursor_take(in, ACTIVITY_ID_SIZE);
    if (flags & HAS_RELATED_ACTIVITY && !is_v6)
        cursor_take(in, ACTIVITY_ID_SIZE);
    header->sorted = flags & IS_SORTED;
    if (flags & HAS_SIZE)
        header->size = cursor_leb128(in);
}

static void read_plain_header(struct cursor *in, struct record_header *header, bool is_v6)
{
    cursor_u32(in); /* The record's size */
    uint32_t metadata = cursor_u32(in);
    header->metadata = metadata & INT32_MAX;
    header->sorted = metadata > INT32_MAX;
    header->sequence = cursor_u32(in);
    header->thread = cursor_u64(in);
    header->capture_thread = cursor_u64(in);
    header->cpu = cursor_u32(in);
    header->stack = cursor_u32(in);
    header->ticks = cursor_u64(in);
    cursor_take(in, is_v6 ? sizeof(uint32_t) : 2 * ACTIVITY_ID_SIZE);
    header->size = cursor_u32(in);
}

static struct record_reader records_of(const struct blocks *blocks, struct cursor body)
{
    struct record_reader reader = {.in = body, .is_v6 = blocks->is_v6};
    uint16_t header_size = cursor_u16(&body);
    reader.compressed = cursor_u16(&body) & COMPRESSED_HEADERS;
    cursor_take(&reader.in, MAX(header_size, 2 * sizeof(uint16_t)));
    return reader;
}

static inline bool next_record(struct record_reader *reader)
{
    if (cursor_left(&reader->in) == 0)
        return false;
    if (reader->compressed)
        read_compressed_header(&reader->in, &reader->header, reader->is_v6);
    else
        read_plain_header(&reader->in, &reader->header, reader->is_v6);
    reader->payload = cursor_part(&reader->in, reader->header.size);
    if (!reader->compressed && !reader->is_v6)
        cursor_take(&reader->in, MIN(-reader->header.size % 4, cursor_left(&reader->in)));
    return !reader->in.overrun;
}

/* ---- Metadata and stacks --------------------------------------------------------------------- */

static bool add_metadata(struct blocks *blocks, struct metadata *metadata)
{
    if (!metadata || metadata->number >= MOST_METADATA) {
        metadata_free(metadata);
        return false;
    }
    if (metadata->number >= blocks->metadata->len)
        g_ptr_array_set_size(blocks->metadata, (int)metadata->number + 1);
    metadata_free(blocks->metadata->pdata[metadata->number]);
    blocks->metadata->pdata[metadata->number] = metadata;
    blocks->handlers->metadata(blocks->context, metadata);
    return true;
}

static const char *decode_metadata(struct blocks *blocks, struct cursor body)
{
    bool is_valid = true;
    if (blocks->is_v6) {
        cursor_take(&body, cursor_u16(&body));
        while (is_valid && cursor_left(&body))
            is_valid =
                add_metadata(blocks, metadata_parse_v6(cursor_part(&body, cursor_u16(&body))));
    } else {
        struct record_reader reader = records_of(blocks, body);
        while (is_valid && next_record(&reader))
            is_valid = add_metadata(blocks, metadata_parse(reader.payload));
        body = reader.in;
    }
    if (body.overrun)
        return "the description of an event overruns its block";
    return is_valid ? NULL : "the description of an event is not valid";
}

static void forget_stacks(struct blocks *blocks)
{
    g_byte_array_set_size(blocks->addresses, 0);
    g_array_set_size(blocks->stack_ends, 0);
}

static const char *decode_stacks(struct blocks *blocks, struct cursor body)
{
    enum { MOST_STACK_BYTES = 256 << 20 };
    uint32_t first = cursor_u32(&body);
    if (first != blocks->first_stack + blocks->stack_ends->len ||
        blocks->addresses->len + blocks->stack_ends->len * sizeof(guint) > MOST_STACK_BYTES) {
        forget_stacks(blocks);
        blocks->first_stack = first;
    }
    for (uint32_t left = cursor_u32(&body); left > 0 && !body.overrun; left--) {
        struct cursor stack = cursor_part(&body, cursor_u32(&body));
        g_byte_array_append(blocks->addresses, stack.at, cursor_left(&stack));
        g_array_append_val(blocks->stack_ends, blocks->addresses->len);
    }
    return body.overrun ? "a stack overruns its block" : NULL;
}

static inline struct cursor stack_by_id(const struct blocks *blocks, uint32_t id)
{
    uint32_t index = id - blocks->first_stack;
    if (id == 0 || index >= blocks->stack_ends->len || blocks->addresses->len == 0)
        return (struct cursor){0};
    const guint *ends = (const guint *)blocks->stack_ends->data;
    guint start = index > 0 ? ends[index - 1] : 0;
    return cursor_over(blocks->addresses->data + start, ends[index] - start);
}

/* ---- Events ---------------------------------------------------------------------------------- */

static struct thread *thread_by_id(struct blocks *blocks, uint64_t id)
{
    struct thread *thread = g_hash_table_lookup(blocks->threads, &id);
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->id = id;
        g_hash_table_add(blocks->threads, thread);
    }
    return thread;
}

/* Each thread numbers its events, dropped ones included. A step back is a new thread's doing. */
static inline void check_sequence(struct blocks *blocks, const struct thread *thread,
                                  uint32_t sequence, uint64_t ticks)
{
    int32_t missing = (int32_t)(sequence - thread->sequence);
    if (missing > 0)
        blocks->handlers->lost(blocks->context, ticks, (uint64_t)missing);
}

static const char *decode_events(struct blocks *blocks, struct cursor body)
{
    struct record_reader reader = records_of(blocks, body);
    const struct record_header *header = &reader.header;
    struct thread *thread = NULL;
    while (next_record(&reader)) {
        if (header->metadata >= blocks->metadata->len || !blocks->metadata->pdata[header->metadata])
            return "an event is of a type that was never described";
        if (!thread || thread->id != header->capture_thread)
            thread = thread_by_id(blocks, header->capture_thread);
        check_sequence(blocks, thread, header->sequence - 1, header->ticks);
        thread->sequence = header->sequence;

        struct nettrace_record record = {
            .metadata = blocks->metadata->pdata[header->metadata],
            .ticks = header->ticks,
            .tid = header->thread,
            .cpu = (int32_t)header->cpu,
            .payload = reader.payload,
            .stack = stack_by_id(blocks, header->stack),
        };
        if (blocks->is_v6) {
            const struct thread *own = thread_by_id(blocks, header->thread);
            record.pid = own->pid;
            record.tid = own->tid;
        }
        blocks->latest_ticks = header->ticks;
        blocks->handlers->event(blocks->context, &record);
        if (header->sorted)
            blocks->handlers->ordered(blocks->context, header->ticks);
    }
    return reader.in.overrun ? "an event overruns its block" : NULL;
}

/* Reads a thread and a lower bound of its sequence number: it may have been seen further on. */
static const struct thread *catch_up(struct blocks *blocks, struct cursor *in, uint64_t ticks)
{
    uint64_t id = blocks->is_v6 ? cursor_leb128(in) : cursor_u64(in);
    uint32_t sequence = blocks->is_v6 ? (uint32_t)cursor_leb128(in) : cursor_u32(in);
    if (in->overrun)
        return NULL;
    struct thread *thread = thread_by_id(blocks, id);
    check_sequence(blocks, thread, sequence, ticks);
    if ((int32_t)(sequence - thread->sequence) > 0)
        thread->sequence = sequence;
    return thread;
}

static const char *decode_sequence_point(struct blocks *blocks, struct cursor body)
{
    enum { FORGETS_THREADS = 1 }; /* Metadata that is forgotten is simply replaced. */
    uint64_t ticks = cursor_u64(&body);
    uint32_t flags = blocks->is_v6 ? cursor_u32(&body) : 0;
    for (uint32_t left = cursor_u32(&body); left > 0 && !body.overrun; left--)
        catch_up(blocks, &body, ticks);
    if (body.overrun)
        return "a sequence point overruns its block";
    if (flags & FORGETS_THREADS)
        g_hash_table_remove_all(blocks->threads);
    forget_stacks(blocks);
    blocks->handlers->ordered(blocks->context, ticks);
    return NULL;
}

static const char *decode_threads(struct blocks *blocks, struct cursor body)
{
    enum { NAME = 1, PID, TID, PAIR };
    while (cursor_left(&body)) {
        struct cursor row = cursor_part(&body, cursor_u16(&body));
        struct thread *thread = thread_by_id(blocks, cursor_leb128(&row));
        thread->pid = thread->tid = 0;
        for (uint8_t kind; (kind = cursor_u8(&row)) >= NAME && kind <= PAIR;) {
            if (kind == PID || kind == TID)
                *(kind == PID ? &thread->pid : &thread->tid) = cursor_leb128(&row);
            else
                cursor_counted(&row);
            if (kind == PAIR)
                cursor_counted(&row);
        }
    }
    return body.overrun ? "a thread overruns its block" : NULL;
}

static const char *decode_thread_ends(struct blocks *blocks, struct cursor body)
{
    while (cursor_left(&body)) {
        const struct thread *thread = catch_up(blocks, &body, blocks->latest_ticks);
        if (thread)
            g_hash_table_remove(blocks->threads, thread);
    }
    return body.overrun ? "the end of a thread overruns its block" : NULL;
}

const char *blocks_decode(struct blocks *blocks, enum block_kind kind, struct cursor body)
{
    static const char *(*const decoders[BLOCK_OTHER])(struct blocks *, struct cursor) = {
        [BLOCK_EVENTS] = decode_events,
        [BLOCK_METADATA] = decode_metadata,
        [BLOCK_SEQUENCE_POINT] = decode_sequence_point,
        [BLOCK_STACKS] = decode_stacks,
        [BLOCK_THREADS] = decode_threads,
        [BLOCK_THREAD_ENDS] = decode_thread_ends,
    };
    /* Threads may be listed before it is known that their events will be wanted. */
    bool is_wanted = kind == BLOCK_METADATA || kind == BLOCK_THREADS ||
                     blocks->handlers->wants_events(blocks->context);
    return is_wanted && kind < BLOCK_OTHER && decoders[kind] ? decoders[kind](blocks, body) : NULL;
}
