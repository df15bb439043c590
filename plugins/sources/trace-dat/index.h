/* Where a trace.dat keeps the pages of each buffer; see trace-cmd.dat.v6(5) and .v7(5). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TRACE_DAT_MAGIC "\027\010\104tracing"

enum compression { COMPRESSION_NONE, COMPRESSION_ZSTD, COMPRESSION_ZLIB };

/* The pages of one CPU of one instance. */
struct extent {
    int32_t cpu;
    uint32_t page_size;
    enum compression compression;
    uint64_t offset;
    uint64_t size;
};

struct index {
    bool swapped;
    GArray *extents;
    /* If not 0, times are clock ticks, and (ticks * multiplier) >> shift is nanoseconds. */
    uint32_t tick_multiplier;
    uint32_t tick_shift;
    uint64_t missing_at; /* If not 0, an instance's own index should be there, and is not. */
};

/* The caller frees `extents`, even if this fails. */
bool index_read(struct index *index, const uint8_t *file, size_t size, GError **error);
