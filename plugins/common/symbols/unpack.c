#include "common/symbols/unpack.h"

#if HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif
#if HAVE_LIBZSTD
#include <zstd.h>
#endif
#if HAVE_LIBLZMA
#include <lzma.h>
#endif

bool unpack_zlib(const void *packed, size_t packed_size, void *bytes, size_t size)
{
#if HAVE_LIBDEFLATE
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = inflater && libdeflate_zlib_decompress(inflater, packed, packed_size, bytes,
                                                           size, NULL) == 0;
    libdeflate_free_decompressor(inflater);
    return is_whole;
#else
    uLongf actual = size;
    return uncompress(bytes, &actual, packed, packed_size) == Z_OK && actual == size;
#endif
}

bool unpack_zstd(const void *packed, size_t packed_size, void *bytes, size_t size)
{
#if HAVE_LIBZSTD
    return ZSTD_decompress(bytes, size, packed, packed_size) == size;
#else
    return false;
#endif
}

GBytes *unpack_xz(const void *packed, size_t packed_size, size_t limit)
{
#if HAVE_LIBLZMA
    /* Only the pages that are written take up memory. */
    g_autofree uint8_t *bytes = g_try_malloc(limit);
    uint64_t decoder_limit = limit;
    size_t used = 0, size = 0;
    if (bytes && lzma_stream_buffer_decode(&decoder_limit, 0, NULL, packed, &used, packed_size,
                                           bytes, &size, limit) == LZMA_OK)
        return g_bytes_new(bytes, size);
#endif
    return NULL;
}
