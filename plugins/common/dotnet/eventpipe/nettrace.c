#include "nettrace.h"

#include <inttypes.h>

#define SERIALIZER "!FastSerialization.1"

enum { TAG_NULL = 1, TAG_BEGIN = 5, TAG_END = 6 };
enum { VERSION = 4, NEW_VERSION = 6, TRACE_SIZE = 48, LONGEST_NAME = 64, LARGEST_BLOCK = 32 << 20 };

void nettrace_init(struct nettrace *reader, const struct nettrace_handlers *handlers, void *context)
{
    *reader = (struct nettrace){0};
    blocks_init(&reader->blocks, handlers, context);
}

void nettrace_clear(struct nettrace *reader)
{
    blocks_clear(&reader->blocks);
    g_free(reader->buffer);
    g_free(reader->problem);
}

static void set_damaged(struct nettrace *reader, const char *cause)
{
    reader->state = NETTRACE_DAMAGED;
    reader->problem = g_strdup_printf("damaged at byte %" PRIu64 ": %s", reader->offset, cause);
}

static void set_unsupported(struct nettrace *reader, uint32_t version)
{
    reader->state = NETTRACE_UNSUPPORTED;
    reader->problem = g_strdup_printf(
        "nettrace format version %u is not supported; pavcore reads versions %d and %d", version,
        VERSION, NEW_VERSION);
}

static void read_preamble(struct nettrace *reader, struct cursor *in)
{
    const uint8_t *magic = cursor_take(in, strlen(NETTRACE_MAGIC));
    uint32_t length = cursor_u32(in);
    if (magic && memcmp(magic, NETTRACE_MAGIC, strlen(NETTRACE_MAGIC)) != 0) {
        set_damaged(reader, "this is not a nettrace stream");
    } else if (length == 0) { /* From version 6 on, the number follows. */
        uint32_t version = cursor_u32(in);
        reader->blocks.is_v6 = version == NEW_VERSION;
        if (reader->blocks.is_v6)
            cursor_u32(in); /* The minor version, which adds only what can be skipped. */
        else if (!in->overrun)
            set_unsupported(reader, version);
    } else {
        const uint8_t *name = cursor_take(in, strlen(SERIALIZER));
        if (name && memcmp(name, SERIALIZER, strlen(SERIALIZER)) != 0)
            set_damaged(reader, "the signature is wrong");
    }
}

static int64_t read_date(struct cursor *in)
{
    enum { YEAR, MONTH, WEEKDAY, DAY, HOUR, MINUTE, SECOND, MILLISECOND, N_PARTS };
    enum { LAST_YEAR = 2261 }; /* Of 64-bit nanoseconds. */
    int parts[N_PARTS];
    for (int i = 0; i < N_PARTS; i++)
        parts[i] = cursor_u16(in);
    g_autoptr(GDateTime) date = g_date_time_new_utc(parts[YEAR], parts[MONTH], parts[DAY],
                                                    parts[HOUR], parts[MINUTE], parts[SECOND]);
    if (!date || parts[YEAR] > LAST_YEAR || g_date_time_to_unix(date) < 0)
        return 0;
    return g_date_time_to_unix(date) * PAV_SECOND + parts[MILLISECOND] * PAV_MILLISECOND;
}

static uint32_t find_pid(struct cursor pairs)
{
    for (uint32_t left = cursor_u32(&pairs); left > 0 && !pairs.overrun; left--) {
        g_autofree char *key = cursor_counted_text(&pairs);
        g_autofree char *value = cursor_counted_text(&pairs);
        if (g_str_equal(key, "ProcessId"))
            return (uint32_t)g_ascii_strtoull(value, NULL, 10);
    }
    return 0;
}

static const char *decode_trace(struct nettrace *reader, struct cursor body)
{
    struct nettrace_header header = {.start_unix = read_date(&body)};
    header.start_ticks = cursor_u64(&body);
    header.ticks_per_second = cursor_u64(&body);
    header.pointer_size = cursor_u32(&body);
    header.pid = reader->blocks.is_v6 ? find_pid(body) : cursor_u32(&body);
    if (header.ticks_per_second == 0 || (header.pointer_size != 4 && header.pointer_size != 8))
        return "the header has no valid clock or pointer size";
    reader->has_header = true;
    reader->blocks.handlers->header(reader->blocks.context, &header);
    return NULL;
}

/* The type that opens an object: its tags, the oldest version that can read it, and its name. */
static char *read_type(struct nettrace *reader, struct cursor *in, uint32_t *version)
{
    bool tagged = cursor_u16(in) == (TAG_BEGIN | TAG_NULL << 8);
    cursor_u32(in); /* The writer's version */
    *version = cursor_u32(in);
    uint32_t length = cursor_u32(in);
    if (!in->overrun && (!tagged || length > LONGEST_NAME)) {
        set_damaged(reader, "no block starts there");
        return NULL;
    }
    const char *name = (const char *)cursor_take(in, length);
    cursor_u8(in);
    return in->overrun ? NULL : g_strndup(name, length);
}

static enum block_kind kind_named(const char *name)
{
    static const char *const names[] = {
        [BLOCK_EVENTS] = "EventBlock",
        [BLOCK_METADATA] = "MetadataBlock",
        [BLOCK_SEQUENCE_POINT] = "SPBlock",
        [BLOCK_STACKS] = "StackBlock",
    };
    for (enum block_kind kind = BLOCK_EVENTS; kind < G_N_ELEMENTS(names); kind++)
        if (g_str_equal(name, names[kind]))
            return kind;
    return BLOCK_OTHER;
}

static void read_object(struct nettrace *reader, struct cursor *in)
{
    const uint8_t *start = in->at;
    uint32_t version = 0;
    uint8_t tag = cursor_u8(in);
    if (tag == TAG_NULL && reader->has_header)
        reader->state = NETTRACE_COMPLETE;
    else if (tag != TAG_BEGIN && !in->overrun)
        set_damaged(reader, "no block starts there");
    g_autofree char *kind = tag == TAG_BEGIN ? read_type(reader, in, &version) : NULL;
    if (!kind)
        return;
    if (!reader->has_header && version != VERSION) {
        set_unsupported(reader, version);
        return;
    }

    uint32_t size = reader->has_header ? cursor_u32(in) : TRACE_SIZE;
    if (size > LARGEST_BLOCK) {
        set_damaged(reader, "a block claims to be larger than 32 MiB");
        return;
    }
    if (reader->has_header)
        cursor_take(in, -(reader->offset + (uint64_t)(in->at - start)) % 4);
    struct cursor body = cursor_part(in, size);
    bool closed = cursor_u8(in) == TAG_END;
    if (in->overrun)
        return;
    const char *problem = !closed ? "a block does not end where its size says"
                          : reader->has_header
                              ? blocks_decode(&reader->blocks, kind_named(kind), body)
                              : decode_trace(reader, body);
    if (problem)
        set_damaged(reader, problem);
}

static void read_v6_block(struct nettrace *reader, struct cursor *in)
{
    enum { SIZE_BYTES = 3 };
    uint64_t size = cursor_uint(in, SIZE_BYTES);
    enum block_kind kind = cursor_u8(in);
    struct cursor body = cursor_part(in, size);
    if (in->overrun)
        return;
    const char *problem = NULL;
    if (!reader->has_header)
        problem = kind == BLOCK_TRACE ? decode_trace(reader, body) : "it has no header";
    else if (kind == BLOCK_END)
        reader->state = NETTRACE_COMPLETE;
    else
        problem = blocks_decode(&reader->blocks, kind, body);
    if (problem)
        set_damaged(reader, problem);
}

uint8_t *nettrace_space(struct nettrace *reader)
{
    if (reader->size + NETTRACE_CHUNK > reader->capacity) {
        reader->capacity = 2 * reader->size + NETTRACE_CHUNK;
        reader->buffer = g_realloc(reader->buffer, reader->capacity);
    }
    return reader->buffer + reader->size;
}

void nettrace_feed(struct nettrace *reader, size_t size)
{
    struct cursor rest = cursor_over(reader->buffer, reader->size + size);
    while (reader->state == NETTRACE_READING) {
        /* An overrun only means that more has to arrive. */
        struct cursor in = rest;
        if (reader->offset == 0)
            read_preamble(reader, &in);
        else if (reader->blocks.is_v6)
            read_v6_block(reader, &in);
        else
            read_object(reader, &in);
        if (in.overrun)
            break;
        reader->offset += (uint64_t)(in.at - rest.at);
        rest = in;
    }
    reader->size = cursor_left(&rest);
    if (rest.at != reader->buffer)
        memmove(reader->buffer, rest.at, reader->size);
}
