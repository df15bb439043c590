/* The buffers that an .etl file is a series of. */
#pragma once

#include "records.h"

struct buffer {
    uint64_t next; /* Where the following one starts. */
    int32_t cpu;
    struct cursor records;
    GByteArray *stored;
    GByteArray *expanded;
};

void buffer_init(struct buffer *buffer);
void buffer_clear(struct buffer *buffer);

enum buffer_result { BUFFER_OK, BUFFER_END, BUFFER_TRUNCATED, BUFFER_DAMAGED };

/* Reads the buffer at `offset`, whose records last until the next call. */
enum buffer_result buffer_read(struct buffer *buffer, int fd, uint64_t offset);

/* The format has no magic number: this says whether the bytes start as an .etl file does. */
bool buffer_starts_log(const uint8_t *bytes, size_t size, struct log_header *header);
