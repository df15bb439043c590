/* Reads fields out of a tracepoint's record. */
#include "tracepoint.h"

static uint64_t load_number(const struct tracepoint_field *field, const uint8_t *record)
{
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } word;
    const uint8_t *bytes = record + field->offset;
    switch (field->size) {
    case sizeof word.u16:
        memcpy(&word, bytes, sizeof word.u16);
        return field->swapped ? GUINT16_SWAP_LE_BE(word.u16) : word.u16;
    case sizeof word.u32:
        memcpy(&word, bytes, sizeof word.u32);
        return field->swapped ? GUINT32_SWAP_LE_BE(word.u32) : word.u32;
    case sizeof word.u64:
        memcpy(&word, bytes, sizeof word.u64);
        return field->swapped ? GUINT64_SWAP_LE_BE(word.u64) : word.u64;
    default:
        return *bytes;
    }
}

static struct pav_value decode_number(const struct tracepoint_field *field, const uint8_t *record)
{
    uint32_t unused_bits = 64 - 8 * field->width;
    uint64_t number = (load_number(field, record) + (uint64_t)field->bias) << unused_bits;
    if (field->declared.kind == PAV_INT && !field->labels)
        return pav_int((int64_t)number >> unused_bits);
    number >>= unused_bits;
    if (!field->labels)
        return pav_uint(number);
    return pav_text(number < field->labels->len ? field->labels->pdata[number] : NULL);
}

static struct pav_value decode_string(const struct tracepoint_field *field, const uint8_t *record,
                                      size_t size, GStringChunk *texts)
{
    size_t start = field->offset;
    size_t length = field->size ? field->size : size - start;
    if (field->shape != TRACEPOINT_ARRAY) {
        uint64_t location = load_number(field, record);
        start = field->shape == TRACEPOINT_REL_LOC ? field->offset + field->size : 0;
        start += location & 0xffff;
        length = location >> 16;
        if (start + length > size)
            return pav_none();
    }
    const char *text = (const char *)record + start;
    if (field->declared.kind == PAV_TEXT) {
        size_t used = field->holds_nuls ? length : strnlen(text, length);
        if (used == length)
            text = g_string_chunk_insert_len(texts, text, (gssize)length);
        length = used;
    }
    return (struct pav_value){field->declared.kind, (uint32_t)length, {.text = text}};
}

static bool is_absent(const struct tracepoint_field *field, const uint8_t *record, size_t size)
{
    uint32_t bits = 0;
    if (field->absent_mask && field->absent_offset + sizeof bits <= size)
        memcpy(&bits, record + field->absent_offset, sizeof bits);
    return bits & field->absent_mask;
}

struct pav_value tracepoint_decode_any(const struct tracepoint_field *field, const uint8_t *record,
                                       size_t size, GStringChunk *texts)
{
    if (field->offset + field->size > size || is_absent(field, record, size))
        return pav_none();
    return field->shape == TRACEPOINT_NUMBER ? decode_number(field, record)
                                             : decode_string(field, record, size, texts);
}
