/* The records of one extent, read a few pages at a time. */
#pragma once

#include "common/ftrace/page.h"
#include "index.h"

struct buffer {
    struct lane lane;
    const char *damage; /* What was first found wrong, or NULL, */
    uint64_t damage_at; /* and where in the file. */

    /* The rest is private. */
    int fd;
    const struct index *index;
    struct extent extent;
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
