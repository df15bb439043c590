/* Reads unaligned little-endian data. Reading past the end gives zeros and sets `overrun`, so a
 * parser checks once, after a group of reads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.at = data, .end = (const uint8_t *)data + size};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (G_UNLIKELY(size > cursor_left(cursor))) {
        cursor->at = cursor->end;
        cursor->overrun = true;
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
    return cursor_take(cursor, count <= cursor_left(cursor) ? count * size : UINT64_MAX);
}

/* Steps over `size` bytes and returns a cursor over them. */
static inline struct cursor cursor_part(struct cursor *cursor, size_t size)
{
    const uint8_t *part = cursor_take(cursor, size);
    return part ? cursor_over(part, size) : *cursor;
}

/* An integer of up to 8 bytes, at a place that is known to be in bounds. */
static inline uint64_t load_uint(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return GUINT64_FROM_LE(number);
}

static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? load_uint(bytes, size) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, sizeof(uint64_t));
}

static inline uint64_t cursor_leb128(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor->overrun = true;
    return 0;
}

/* Steps over text and the NUL that ends it, and returns the text, or NULL. */
static inline const char *cursor_text(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->at, left) : 0;
    return (const char *)cursor_take(cursor, length + 1);
}

/* Steps over UTF-16 text and the zero unit that ends it, and returns a cursor over the text. */
static inline struct cursor cursor_utf16(struct cursor *cursor)
{
    size_t size = 0;
    while (size + 2 <= cursor_left(cursor) && load_uint(cursor->at + size, 2) != 0)
        size += 2;
    struct cursor text = cursor_part(cursor, size);
    cursor_take(cursor, 2);
    return text;
}

/* UTF-16 as UTF-8, to g_free; NULL if it is not valid. */
static inline char *utf16_to_text(const void *bytes, size_t size)
{
    g_autofree gunichar2 *units = g_memdup2(bytes, size);
    return size ? g_utf16_to_utf8(units, (glong)size / 2, NULL, NULL, NULL) : g_strdup("");
}

/* The next UTF-16 text, to g_free; empty if it is not valid. */
static inline char *cursor_utf16_text(struct cursor *cursor)
{
    struct cursor units = cursor_utf16(cursor);
    char *text = utf16_to_text(units.at, cursor_left(&units));
    return text ? text : g_strdup("");
}
