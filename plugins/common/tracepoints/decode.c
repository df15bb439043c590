/* Reads fields out of a tracepoint's record. */
#include "tracepoint.h"

#include <inttypes.h>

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

static bool has_flag(const struct tracepoint_field *field, const uint8_t *record, size_t size,
                     uint32_t mask)
{
    uint32_t bits = 0;
    if (mask && field->absent_offset + sizeof bits <= size)
        memcpy(&bits, record + field->absent_offset, sizeof bits);
    return bits & mask;
}

static bool is_behind_null(const struct tracepoint_field *field, const uint8_t *record, size_t size)
{
    uint64_t pointer = 1;
    for (size_t i = 0, at = field->pointers_offset; i < field->n_pointers && pointer;
         i++, at += sizeof pointer) {
        pointer = 0;
        if (at + sizeof pointer <= size)
            memcpy(&pointer, record + at, sizeof pointer);
    }
    return !pointer;
}

static struct pav_value decode_float(uint64_t bits, uint32_t width)
{
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    struct pav_value value = {.kind = PAV_FLOAT, .as.u = bits};
    return width == sizeof single ? pav_float(single.value) : value;
}

static struct pav_value decode_number(const struct tracepoint_field *field, const uint8_t *record,
                                      size_t size)
{
    uint32_t width = field->width, kind = field->declared.kind;
    if (field->form_offset) {
        uint8_t form = field->form_offset < size ? record[field->form_offset] : 0;
        width = form & TRACEPOINT_FORM_SIZE;
        kind = form & TRACEPOINT_FORM_FLOAT    ? PAV_FLOAT
               : form & TRACEPOINT_FORM_SIGNED ? PAV_INT
                                               : PAV_UINT;
        if (!width)
            return pav_none();
    }
    if (kind == PAV_FLOAT)
        return decode_float(load_number(field, record), width);
    int32_t bias = has_flag(field, record, size, field->bias_mask) ? field->bias : 0;
    uint64_t base = 0;
    if (field->base_offset && field->base_offset + sizeof base <= size)
        memcpy(&base, record + field->base_offset, sizeof base);
    uint32_t unused_bits = 64 - (field->n_bits ? field->n_bits : 8 * width);
    uint64_t number = ((load_number(field, record) >> field->low_bit) + (uint64_t)bias - base)
                      << unused_bits;
    if (kind == PAV_INT && !field->labels)
        return pav_int((int64_t)number >> unused_bits);
    number >>= unused_bits;
    if (!field->labels)
        return pav_uint(number);
    return pav_text(number < field->labels->len ? field->labels->pdata[number] : NULL);
}

/* The most bytes that the rule wants of a text. */
static size_t length_limit(const struct tracepoint_field *field, const uint8_t *record, size_t size)
{
    size_t limit = field->pointee.max_length ? field->pointee.max_length : SIZE_MAX;
    if (!field->pointee.length_back)
        return limit;
    struct pav_value length =
        tracepoint_decode(field - field->pointee.length_back, record, size, NULL);
    return length.kind == PAV_INT && length.as.i < 0 ? 0 : MIN(length.as.u, limit);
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
        if (start + length > size || (field->pointee.pointer && length == 0))
            return pav_none();
        length = MIN(length, length_limit(field, record, size));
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

/* A number that is not known stands for itself. */
static struct pav_value decode_call_name(const struct tracepoint_field *field,
                                         const uint8_t *record, GStringChunk *texts)
{
    uint32_t unused_bits = 64 - 8 * field->size;
    int64_t number = (int64_t)(load_number(field, record) << unused_bits) >> unused_bits;
    const struct syscall_signature *call = syscall_by_number(field->calls, number);
    if (call)
        return pav_text(call->name);
    char digits[sizeof "-9223372036854775808"];
    g_snprintf(digits, sizeof digits, "%" PRId64, number);
    return pav_text(g_string_chunk_insert(texts, digits));
}

struct pav_value tracepoint_decode_any(const struct tracepoint_field *field, const uint8_t *record,
                                       size_t size, GStringChunk *texts)
{
    if (field->offset + field->size > size || has_flag(field, record, size, field->absent_mask) ||
        is_behind_null(field, record, size))
        return pav_none();
    switch (field->shape) {
    case TRACEPOINT_NUMBER:
        return decode_number(field, record, size);
    case TRACEPOINT_CONSTANT:
        return field->constant;
    case TRACEPOINT_COMPUTED:
        return field->compute(field, record, size, texts);
    case TRACEPOINT_CALL_NAME:
        return decode_call_name(field, record, texts);
    default:
        return decode_string(field, record, size, texts);
    }
}
