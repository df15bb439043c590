/* A cursor over headers, which are in the byte order of the machine that recorded them. */
#pragma once

#include "common/ftrace/ftrace.h"

/* Past the end, it reads zeros and stays where it first went wrong. */
struct reader {
    const uint8_t *bytes;
    uint64_t size;
    bool swapped;
    uint64_t at;
    bool failed;
};

static inline struct reader reader_over(GBytes *bytes, bool swapped)
{
    return (struct reader){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), swapped};
}

static inline struct reader reader_at(const struct reader *reader, uint64_t offset)
{
    struct reader other = *reader;
    other.at = offset;
    return other;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *reader_take(struct reader *reader, uint64_t size)
{
    reader->failed |= reader->at > reader->size || size > reader->size - reader->at;
    if (reader->failed || !reader->bytes)
        return NULL;
    reader->at += size;
    return reader->bytes + reader->at - size;
}

static inline uint64_t reader_number(struct reader *reader, unsigned size)
{
    const uint8_t *bytes = reader_take(reader, size);
    return bytes ? load_number(bytes, size, reader->swapped) : 0;
}

/* Text that ends with a NUL; empty if there is none. */
static inline const char *reader_text(struct reader *reader)
{
    const char *text = (const char *)reader_take(reader, 0);
    return text && reader_take(reader, strnlen(text, reader->size - reader->at) + 1) ? text : "";
}

/* Steps over a block whose length comes first, in this many bytes, and returns a reader of it. */
static inline struct reader reader_block(struct reader *reader, unsigned length_size)
{
    uint64_t size = reader_number(reader, length_size);
    const uint8_t *bytes = reader_take(reader, size);
    return (struct reader){bytes, bytes ? size : 0, reader->swapped, .failed = reader->failed};
}
