/* The ways in which debug information is compressed. Each fails in a build without its library. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* False unless the stream holds exactly `size` bytes. */
bool unpack_zlib(const void *packed, size_t packed_size, void *bytes, size_t size);
bool unpack_zstd(const void *packed, size_t packed_size, void *bytes, size_t size);
/* NULL if it is damaged, or holds more than `limit` bytes. */
GBytes *unpack_xz(const void *packed, size_t packed_size, size_t limit);
