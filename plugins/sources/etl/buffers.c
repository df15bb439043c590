#include "buffers.h"

#include "xpress.h"

#include <unistd.h>

enum { HEADER_SIZE = 72, LARGEST_BUFFER = 32 << 20, COMPRESSED = 0x40 };

struct buffer_header {
    uint32_t size;
    uint32_t used; /* After expansion. Both count the header. */
    uint8_t cpu;
    bool compressed;
};

static bool parse_header(const uint8_t bytes[HEADER_SIZE], struct buffer_header *header)
{
    enum { AT_CPU = 40, AT_USED = 48, AT_FLAGS = 52 };
    *header = (struct buffer_header){
        .size = load_uint(bytes, sizeof(uint32_t)),
        .used = load_uint(bytes + AT_USED, sizeof(uint32_t)),
        .cpu = bytes[AT_CPU],
        .compressed = bytes[AT_FLAGS] & COMPRESSED,
    };
    return header->size >= HEADER_SIZE && header->size <= LARGEST_BUFFER &&
           header->used >= HEADER_SIZE &&
           header->used <= (header->compressed ? LARGEST_BUFFER : header->size);
}

void buffer_init(struct buffer *buffer)
{
    enum { USUAL_SIZE = 64 * 1024 };
    *buffer = (struct buffer){.stored = g_byte_array_sized_new(USUAL_SIZE),
                              .expanded = g_byte_array_sized_new(USUAL_SIZE)};
}

void buffer_clear(struct buffer *buffer)
{
    g_byte_array_unref(buffer->stored);
    g_byte_array_unref(buffer->expanded);
}

enum buffer_result buffer_read(struct buffer *buffer, int fd, uint64_t offset)
{
    uint8_t bytes[HEADER_SIZE];
    ssize_t size = pread(fd, bytes, sizeof bytes, (off_t)offset);
    if (size < HEADER_SIZE)
        return size == 0 ? BUFFER_END : BUFFER_TRUNCATED;
    struct buffer_header header;
    if (!parse_header(bytes, &header))
        return header.size == 0 ? BUFFER_END : BUFFER_DAMAGED; /* A file may be made in advance. */

    GByteArray *records = g_byte_array_set_size(buffer->stored, header.size - HEADER_SIZE);
    if (pread(fd, records->data, records->len, (off_t)offset + HEADER_SIZE) < records->len)
        return BUFFER_TRUNCATED;
    if (header.compressed) {
        struct cursor stored = cursor_over(records->data, records->len);
        records = g_byte_array_set_size(buffer->expanded, header.used - HEADER_SIZE);
        if (!xpress_expand(stored, records->data, records->len))
            return BUFFER_DAMAGED;
    }
    buffer->next = offset + header.size;
    buffer->cpu = header.cpu;
    buffer->records = cursor_over(records->data, header.used - HEADER_SIZE);
    return BUFFER_OK;
}

bool buffer_starts_log(const uint8_t *bytes, size_t size, struct log_header *header)
{
    struct buffer_header first;
    if (size < HEADER_SIZE || !parse_header(bytes, &first))
        return false;
    struct cursor in = cursor_over(bytes + HEADER_SIZE, size - HEADER_SIZE);
    struct record record;
    return record_next(&in, &record) && record_as_log_header(&record, header);
}
