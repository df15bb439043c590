/* As much of Protocol Buffers' encoding as a profile needs. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* For the items of a packed list. */
void protobuf_put_varint(GString *out, uint64_t number);
void protobuf_put_number(GString *out, uint32_t field, uint64_t number);
void protobuf_put_bytes(GString *out, uint32_t field, const char *bytes, size_t size);
/* Moves a message or a packed list into its parent, and leaves it empty. */
void protobuf_move(GString *out, uint32_t field, GString *message);
