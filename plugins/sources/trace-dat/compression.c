#include "compression.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

bool compression_parse(const char *name, enum compression *compression)
{
    static const char *const names[] = {
        [COMPRESSION_NONE] = "none", [COMPRESSION_ZSTD] = "zstd", [COMPRESSION_ZLIB] = "zlib"};
    for (*compression = COMPRESSION_NONE; *compression <= COMPRESSION_ZLIB; ++*compression)
        if (strcmp(name, names[*compression]) == 0)
            return true;
    return false;
}

bool compression_unpack(enum compression compression, const void *packed, size_t packed_size,
                        void *bytes, size_t size)
{
    if (compression == COMPRESSION_ZSTD)
        return ZSTD_decompress(bytes, size, packed, packed_size) == size;
    uLongf unpacked = size;
    return uncompress(bytes, &unpacked, packed, packed_size) == Z_OK && unpacked == size;
}
