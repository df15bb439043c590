#include "blocks.h"

enum { MOST_METADATA = 1 << 20, ACTIVITY_ID_SIZE = 16, COMPRESSED_HEADERS = 1 };

/* Which values a compressed header has; the others are as in the record before it. */
enum header_flags {
    HAS_METADATA = 0x01,
    HAS_SEQUENCE = 0x02,
    HAS_THREAD = 0x04,
    HAS_STACK = 0x08,
    HAS_ACTIVITY = 0x10,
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
    struct record_header header;
    struct cursor payload;
};

struct thread {
    uint64_t id;
    uint32_t sequence;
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

static inline void read_compressed_header(struct cursor *in, struct record_header *header)
{
    uint8_t flags = cursor_u8(in);
    if (flags & HAS_METADATA)
        header->metadata = cursor_leb128(in);
    if (flags & HAS_SEQUENCE) {
        header->sequence += (uint32_t)cursor_leb128(in);
        header->capture_thread = cursor_leb128(in);
        header->cpu = (uint32_t)cursor_leb128(in);
    }
    header->sequence += header->metadata != 0;
    if (flags & HAS_THREAD)
        header->thread = cursor_leb128(in);
    if (flags & HAS_STACK)
        header->stack = (uint32_t)cursor_leb128(in);
    header->ticks += cursor_leb128(in);
    if (flags & HAS_ACTIVITY)
        cursor_take(in, ACTIVITY_ID_SIZE);
    if (flags & HAS_RELATED_ACTIVITY)
        cursor_take(in, ACTIVITY_ID_SIZE);
    header->sorted = flags & IS_SORTED;
    if (flags & HAS_SIZE)
        header->size = cursor_leb128(in);
}

static void read_plain_header(struct cursor *in, struct record_header *header)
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
    cursor_take(in, 2 * ACTIVITY_ID_SIZE);
    header->size = cursor_u32(in);
}

static struct record_reader records_of(struct cursor body)
{
    struct record_reader reader = {.in = body};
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
        read_compressed_header(&reader->in, &reader->header);
    else
        read_plain_header(&reader->in, &reader->header);
    reader->payload = cursor_part(&reader->in, reader->header.size);
    if (!reader->compressed)
        cursor_take(&reader->in, MIN(-reader->header.size % 4, cursor_left(&reader->in)));
    return !reader->in.overrun;
}

/* ---- Metadata and stacks --------------------------------------------------------------------- */

static const char *decode_metadata(struct blocks *blocks, struct cursor body)
{
    struct record_reader reader = records_of(body);
    while (next_record(&reader)) {
        struct metadata *metadata = metadata_parse(reader.payload);
        if (!metadata || metadata->number >= MOST_METADATA) {
            metadata_free(metadata);
            return "the description of an event is not valid";
        }
        if (metadata->number >= blocks->metadata->len)
            g_ptr_array_set_size(blocks->metadata, (int)metadata->number + 1);
        metadata_free(blocks->metadata->pdata[metadata->number]);
        blocks->metadata->pdata[metadata->number] = metadata;
        blocks->handlers->metadata(blocks->context, metadata);
    }
    return reader.in.overrun ? "the description of an event overruns its block" : NULL;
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
    struct record_reader reader = records_of(body);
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
        blocks->handlers->event(blocks->context, &record);
        if (header->sorted)
            blocks->handlers->ordered(blocks->context, header->ticks);
    }
    return reader.in.overrun ? "an event overruns its block" : NULL;
}

static const char *decode_sequence_point(struct blocks *blocks, struct cursor body)
{
    uint64_t ticks = cursor_u64(&body);
    for (uint32_t left = cursor_u32(&body); left > 0; left--) {
        uint64_t id = cursor_u64(&body);
        uint32_t sequence = cursor_u32(&body);
        if (body.overrun)
            break;
        struct thread *thread = thread_by_id(blocks, id);
        check_sequence(blocks, thread, sequence, ticks);
        /* The number is a lower bound: the thread may have been seen further on. */
        if ((int32_t)(sequence - thread->sequence) > 0)
            thread->sequence = sequence;
    }
    if (body.overrun)
        return "a sequence point overruns its block";
    forget_stacks(blocks);
    blocks->handlers->ordered(blocks->context, ticks);
    return NULL;
}

const char *blocks_decode(struct blocks *blocks, const char *kind, struct cursor body)
{
    if (g_str_equal(kind, "MetadataBlock"))
        return decode_metadata(blocks, body);
    if (!blocks->handlers->wants_events(blocks->context))
        return NULL;
    if (g_str_equal(kind, "EventBlock"))
        return decode_events(blocks, body);
    if (g_str_equal(kind, "StackBlock"))
        return decode_stacks(blocks, body);
    if (g_str_equal(kind, "SPBlock"))
        return decode_sequence_point(blocks, body);
    return NULL;
}
