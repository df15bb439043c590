/* Xpress, the LZ77 without a Huffman stage in which Windows compresses trace buffers. */
#pragma once

#include "common/parse/cursor.h"

/* Returns whether `in` is valid and expands to exactly `size` bytes. */
bool xpress_expand(struct cursor in, uint8_t *out, size_t size);
