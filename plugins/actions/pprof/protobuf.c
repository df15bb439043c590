#include "protobuf.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };

void protobuf_put_varint(GString *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}

void protobuf_put_number(GString *out, uint32_t field, uint64_t number)
{
    protobuf_put_varint(out, field << WIRE_BITS | WIRE_VARINT);
    protobuf_put_varint(out, number);
}

void protobuf_put_bytes(GString *out, uint32_t field, const char *bytes, size_t size)
{
    protobuf_put_varint(out, field << WIRE_BITS | WIRE_BYTES);
    protobuf_put_varint(out, size);
    g_string_append_len(out, bytes, (gssize)size);
}

void protobuf_move(GString *out, uint32_t field, GString *message)
{
    protobuf_put_bytes(out, field, message->str, message->len);
    g_string_truncate(message, 0);
}
