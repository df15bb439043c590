/* The compression of version 7. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Of a section or a chunk of pages, once it is unpacked. */
#define LARGEST_UNPACKED ((size_t)64 << 20)

enum compression { COMPRESSION_NONE, COMPRESSION_ZSTD, COMPRESSION_ZLIB };

/* False if there is none of this name. */
bool compression_parse(const char *name, enum compression *compression);
/* False unless it gives exactly `size` bytes. */
bool compression_unpack(enum compression compression, const void *packed, size_t packed_size,
                        void *bytes, size_t size);
