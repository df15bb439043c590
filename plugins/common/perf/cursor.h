/* Reads through untrusted bytes. Past their end it gives NULL or zero, and remembers that. */
#pragma once

#include "record.h"

struct cursor {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (cursor->overrun || size > cursor->left) {
        cursor->overrun = true;
        return NULL;
    }
    const uint8_t *bytes = cursor->next;
    cursor->next += size;
    cursor->left -= size;
    return bytes;
}

static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
    return cursor_take(cursor, count <= cursor->left ? count * size : UINT64_MAX);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, sizeof(uint32_t));
    return bytes ? load_u32(bytes) : 0;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, sizeof(uint64_t));
    return bytes ? load_u64(bytes) : 0;
}

/* Text that ends with a NUL. */
static inline const char *cursor_text(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    return (const char *)cursor_take(cursor, length + 1);
}

static inline struct cursor cursor_over_body(const uint8_t *record)
{
    return (struct cursor){record + RECORD_HEADER_SIZE, record_size(record) - RECORD_HEADER_SIZE};
}
