/* The records of one extent, read a few pages at a time. */
#pragma once

#include "common/ftrace/page.h"
#include "index.h"

struct buffer {
    struct lane lane;
    struct damage damage;

    /* The rest is private. */
    int fd;
    const struct index *index;
    struct extent extent;
    size_t largest_chunk;
    uint64_t chunk_at;
    uint64_t next_chunk_at;
    GByteArray *packed;
    GByteArray *chunk;
    size_t used; /* Of `chunk`. */
    struct page page;
};

/* The descriptor and the index are borrowed. */
struct buffer *buffer_new(int fd, const struct index *index, const struct extent *extent,
                          unsigned long_size);
void buffer_free(struct buffer *buffer);
