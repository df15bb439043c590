#include "payload.h"

#include "common/parse/cursor.h"

#include <inttypes.h>

enum { GUID_SIZE = 16, WIDE_BOOL = 4, NARROW_BOOL = 1 };

uint32_t dotnet_code_kind(enum dotnet_code code)
{
    switch (code) {
    case DOTNET_BOOL:
    case DOTNET_BOOL8:
        return PAV_BOOL;
    case DOTNET_I8:
    case DOTNET_I16:
    case DOTNET_I32:
    case DOTNET_I64:
    case DOTNET_DATE:
    case DOTNET_VARINT:
        return PAV_INT;
    case DOTNET_F32:
    case DOTNET_F64:
        return PAV_FLOAT;
    case DOTNET_CHAR:
    case DOTNET_GUID:
    case DOTNET_TEXT:
    case DOTNET_UTF8:
    case DOTNET_ARRAY:
    case DOTNET_FIXED_ARRAY:
    case DOTNET_RELATIVE_ARRAY:
    case DOTNET_ABSOLUTE_ARRAY:
        return PAV_TEXT;
    default:
        return PAV_UINT;
    }
}

static struct pav_value bytes_of(struct cursor part)
{
    return (struct pav_value){PAV_BYTES, cursor_left(&part), {.text = (const char *)part.at}};
}

static struct pav_value read_f32(struct cursor *in)
{
    union {
        uint32_t bits;
        float number;
    } cast = {cursor_u32(in)};
    return pav_float(cast.number);
}

static struct pav_value read_varint(struct cursor *in)
{
    uint64_t zigzag = cursor_leb128(in);
    return pav_int((int64_t)((zigzag >> 1) ^ -(zigzag & 1)));
}

static struct pav_value read_remote_array(struct cursor *in, const struct dotnet_payload *payload,
                                          bool is_relative)
{
    uint16_t offset = cursor_u16(in);
    uint16_t size = cursor_u16(in);
    struct cursor rest = cursor_over(payload->data, payload->size);
    rest.at = is_relative ? in->at : rest.at;
    cursor_take(&rest, offset);
    struct cursor elements = cursor_part(&rest, size);
    return rest.overrun ? pav_none() : bytes_of(elements);
}

static struct pav_value read_array(struct cursor *in, const struct dotnet_payload *payload,
                                   const struct dotnet_field *array);

static inline struct pav_value read_field(struct cursor *in, const struct dotnet_payload *payload,
                                          const struct dotnet_field *field)
{
    switch (field->code) {
    case DOTNET_BOOL:
        return pav_bool(cursor_uint(in, payload->bool_size) != 0);
    case DOTNET_I8:
        return pav_int((int8_t)cursor_u8(in));
    case DOTNET_U8:
        return pav_uint(cursor_u8(in));
    case DOTNET_I16:
        return pav_int((int16_t)cursor_u16(in));
    case DOTNET_U16:
        return pav_uint(cursor_u16(in));
    case DOTNET_I32:
        return pav_int((int32_t)cursor_u32(in));
    case DOTNET_U32:
        return pav_uint(cursor_u32(in));
    case DOTNET_I64:
    case DOTNET_DATE:
        return pav_int((int64_t)cursor_u64(in));
    case DOTNET_U64:
        return pav_uint(cursor_u64(in));
    case DOTNET_POINTER:
        return pav_uint(payload->pointer_size == 4 ? cursor_u32(in) : cursor_u64(in));
    case DOTNET_F32:
        return read_f32(in);
    case DOTNET_F64:
        return (struct pav_value){.kind = PAV_FLOAT, .as.u = cursor_u64(in)};
    case DOTNET_CHAR:
        return bytes_of(cursor_part(in, sizeof(gunichar2)));
    case DOTNET_GUID:
        return bytes_of(cursor_part(in, GUID_SIZE));
    case DOTNET_TEXT:
        return bytes_of(cursor_utf16(in));
    case DOTNET_BOOL8:
        return pav_bool(cursor_u8(in) != 0);
    case DOTNET_VARINT:
        return read_varint(in);
    case DOTNET_VARUINT:
        return pav_uint(cursor_leb128(in));
    case DOTNET_UTF8:
        return bytes_of(cursor_part(in, 1));
    case DOTNET_ARRAY:
    case DOTNET_FIXED_ARRAY:
        return read_array(in, payload, field);
    case DOTNET_RELATIVE_ARRAY:
    case DOTNET_ABSOLUTE_ARRAY:
        return read_remote_array(in, payload, field->code == DOTNET_RELATIVE_ARRAY);
    default:
        in->overrun = true;
        return pav_none();
    }
}

static void skip_fields(struct cursor *in, const struct dotnet_payload *payload,
                        const struct dotnet_field *fields, uint32_t count)
{
    for (uint32_t i = 0; i < count && !in->overrun; i += 1 + fields[i].span)
        read_field(in, payload, &fields[i]);
}

static struct pav_value read_array(struct cursor *in, const struct dotnet_payload *payload,
                                   const struct dotnet_field *array)
{
    uint32_t left = array->code == DOTNET_ARRAY ? cursor_u16(in) : array->count;
    const uint8_t *start = in->at;
    for (; left > 0 && !in->overrun; left--)
        skip_fields(in, payload, array + 1, array->span);
    return bytes_of(cursor_over(start, (size_t)(in->at - start)));
}

/* A bool has four bytes in [Event] methods and one in self-describing events, under the same type
 * code. Only the size of the payload tells them apart. */
static void settle_bool_size(struct dotnet_payload *payload, const struct dotnet_layout *layout)
{
    struct cursor in = cursor_over(payload->data, payload->size);
    payload->bool_size = NARROW_BOOL;
    skip_fields(&in, payload, layout->fields, layout->n_fields);
    if (in.overrun || cursor_left(&in) > 0)
        payload->bool_size = WIDE_BOOL;
}

void dotnet_payload_split(struct dotnet_payload *payload, const struct dotnet_layout *layout,
                          uint32_t count, struct pav_value *values)
{
    struct cursor in = cursor_over(payload->data, payload->size);
    for (uint32_t i = 0; i < count; i += 1 + layout->fields[i].span) {
        const struct dotnet_field *field = &layout->fields[i];
        if ((field->code == DOTNET_BOOL || field->span) && !payload->bool_size)
            settle_bool_size(payload, layout);
        values[i] = read_field(&in, payload, field);
        if (in.overrun)
            values[i] = pav_none();
    }
    if (layout->compute && count == layout->n_fields)
        layout->compute(values);
}

static char *guid_text(struct cursor in)
{
    uint32_t first = cursor_u32(&in);
    uint16_t second = cursor_u16(&in);
    uint16_t third = cursor_u16(&in);
    uint64_t rest = __builtin_bswap64(cursor_u64(&in));
    return g_strdup_printf("%08x-%04x-%04x-%04x-%012" PRIx64, first, second, third,
                           (unsigned)(rest >> 48), rest & UINT64_C(0xffffffffffff));
}

static void append_member(GString *out, struct cursor *in, const struct dotnet_payload *payload,
                          const struct dotnet_field *field)
{
    struct pav_value value = read_field(in, payload, field);
    if (value.kind == PAV_BYTES) {
        g_autofree char *text = dotnet_payload_text(payload, field, &value);
        g_string_append(out, text ? text : "");
    } else if (value.kind == PAV_BOOL) {
        g_string_append(out, value.as.i ? "true" : "false");
    } else if (value.kind == PAV_FLOAT) {
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append(out, g_ascii_formatd(number, sizeof number, "%.15g", value.as.f));
    } else if (value.kind == PAV_INT) {
        g_string_append_printf(out, "%" PRId64, value.as.i);
    } else {
        g_string_append_printf(out, "%" PRIu64, value.as.u);
    }
}

/* "[1,2]" or, for an array of structs, "[1 a,2 b]". */
static char *array_text(struct cursor in, const struct dotnet_payload *payload,
                        const struct dotnet_field *array)
{
    GString *out = g_string_new("[");
    for (uint32_t element = 0; cursor_left(&in) && !in.overrun; element++) {
        for (uint32_t i = 1; i <= array->span; i += 1 + array[i].span) {
            if (element > 0 || i > 1)
                g_string_append_c(out, i > 1 ? ' ' : ',');
            append_member(out, &in, payload, &array[i]);
        }
    }
    return g_string_free(g_string_append_c(out, ']'), false);
}

char *dotnet_payload_text(const struct dotnet_payload *payload, const struct dotnet_field *field,
                          const struct pav_value *bytes)
{
    struct cursor in = cursor_over(bytes->as.text, bytes->length);
    if (field->code == DOTNET_GUID)
        return guid_text(in);
    if (field[field->span == 1].code == DOTNET_UTF8)
        return g_strndup(bytes->as.text, bytes->length);
    if (field->span)
        return array_text(in, payload, field);
    return utf16_to_text(bytes->as.text, bytes->length);
}
